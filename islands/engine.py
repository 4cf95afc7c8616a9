"""What studies build on. Users call only what the package itself offers."""

from ..base.exits import never_silent_exit
from .api import Location, start, table_for
from .coordinator.state import RunState, Segment
from .island import generation_log
from .island.agreement import Witness, drawn_witness, witness_among
from .records.code_check import ACCEPTING, code_change, files_of, fitness_change
from .records.journal import FolderJournal
from .records.resume_check import differences, identity_of
from .results.effects import FEWEST_POINTS
from .results.publishing import published_front, recommended_in
from .results.writing import generations_done
from .run import IdleCores, Run
from .runners.costs import processes_would_pay
from .runners.move_check import MoveCheck
from .runners.parcel import Parcel
from .runners.placement import Placement, Workers
from .runners.pool import Cause, Failure, Task
from .runners.runner import Recovery, Runner, running, to_the_end
from .settings.layers import CHOOSING_KEYS
from .settings.overlay import names_other_strategy, override, table_of
from .settings.plan import Plan, make_plan, problem_request
from .settings.points import points_in
from .settings.recipe import objective_weights
from .settings.run_file import plain, read_toml, relative_to, to_toml, users_code_in
from .settings.schema import GENERATIONAL_KEYS, KEYS, STOP_KEYS, FitnessPolicy
