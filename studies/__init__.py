"""Many runs: designs, paired seeds and statistics."""

from .api import Study, StudyProgress, is_study, open_study, size_of, study

__all__ = ["Study", "StudyProgress", "is_study", "open_study", "size_of", "study"]
