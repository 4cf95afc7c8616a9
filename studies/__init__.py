"""Many runs: designs, paired seeds and statistics."""

from .api import Study, open_study, size_of, study
from .attempt import StudyProgress
from .size import StudySize
from .sweep import sweep

__all__ = ["Study", "StudyProgress", "StudySize", "open_study", "size_of", "study", "sweep"]
