"""The .smsma format. To save something new, add a field with a default; any other change needs a new VERSION.

Dimensions: N subjects, K components, a block's P features and the U with a weight, C covariates and their rank R.
There are S sites. The direct model has T components, and weights for V of a block's features.
"""

from typing import Annotated, Any, Literal

from numpy import ndarray

from smsma_viz.analysis import ledger, ranges, records, roster
from smsma_viz.archive.parts import AMONG_FEATURES, ByBlock, FilePart, Record, require, sets, shape
from smsma_viz.archive.scan_schema import ScanPart
from smsma_viz.evaluation import combination, criteria, held_out, ladder, permutation, stability, tuning, variables
from smsma_viz.modalities.genotypes.ancestry import AncestryAxes
from smsma_viz.modalities.registry import space_from_record
from smsma_viz.model import design, fitted, harmony, problem, scaler, settings, summary
from smsma_viz.study import cohort
from smsma_viz.study.adjustment import Adjustment
from smsma_viz.targets import intervals
from smsma_viz.targets.registry import metrics_from_record, readout_from_record

FORMAT, VERSION = "smsma", 2

Side = Literal["x", "y"]
Predictor = Literal["x", "y", "covariates", "lesion volume", "unsupervised", "ridge"]
Vector = Annotated[ndarray, shape("...")]
ByComponent = Annotated[ndarray, shape("K")]
ByFeature = Annotated[ndarray, shape("P", "K")]
# These are saved under their public names, and the spaces as each kind decides.
Settings = Annotated[Any, Record(settings.Settings.from_dict, lambda each: dict.fromkeys(vars(each)) | each.to_dict())]
Space = Annotated[
    Any,
    Record(lambda pair: space_from_record(*pair), lambda space: [space.kind, space.to_record()]),
    sets("P", lambda space: space.n_features),
]


def _covariates(record: dict[str, Any]) -> Adjustment:
    space = Adjustment.from_record(record)
    if space.ancestry is not None:
        require(AncestryAxes.from_record(space.ancestry).loadings.shape[1] <= space.n_features, "too many axes")
    return space


Readout = Annotated[Any, Record(readout_from_record), sets("K", lambda readout: len(readout.slopes))]
Metrics = Annotated[Any, Record(metrics_from_record)]


class ConfoundingPart(FilePart):
    builds = cohort.Confounding
    done: list[str] = []
    unchecked: list[str] = []
    inseparable: str = ""


class AboutPart(FilePart):
    builds = records.About
    title: str
    synthetic: bool
    n_subjects: int
    n_groups: int
    n_set_aside: int
    n_cases: int
    n_controls: int
    outcome_name: str
    case_name: str
    control_name: str
    covariates: list[str]
    counts: dict[str, dict[str, int]]
    n_left_out: int
    candidate_genes: list[str] | None
    confounding: ConfoundingPart = ConfoundingPart.model_construct()
    groups: dict[str, int] = {}
    sizes: dict[str, int] = {}
    is_judged: bool = False
    n_people: int | None = None


class DesignPart(FilePart):
    builds = design.Design
    mean: Annotated[ndarray, shape("C")]
    rotation: Annotated[ndarray, shape("C", "R")]
    overall: list[str] = []


class HarmonyPart(FilePart):
    builds = harmony.Harmony
    centre: Annotated[ndarray, shape("u", finite=True)]
    slopes: Annotated[ndarray, shape("u", "R", finite=True)]
    deviation: Annotated[ndarray, shape("u", finite=True)]
    gains: Annotated[ndarray, shape("u", "S", finite=True)]
    shares: Annotated[ndarray, shape("S", finite=True)]
    membership: Annotated[ndarray, shape("R", "S", finite=True)]


class ScalerPart(FilePart):
    builds = scaler.Scaler
    features: Annotated[ndarray, shape("U", kinds="iu"), AMONG_FEATURES]
    centre: Annotated[ndarray, shape("U", finite=True)]
    slopes: Annotated[ndarray, shape("U", "R")]
    inverse_scale: Annotated[ndarray, shape("U")]
    harmony: Annotated[HarmonyPart, sets("U", lambda part: len(part.centre))] | None = None


class BlockPart(FilePart):
    builds = fitted.BlockModel
    side: Side
    n_features: Annotated[int, sets("P", int)]
    scaler: ScalerPart
    weights: Annotated[ndarray, shape("U", "K", finite=True)]
    super_weights: Annotated[ndarray, shape("K", finite=True)]
    replay: Annotated[ndarray, shape("K", "K")]


class OutcomePart(FilePart):
    builds = problem.OutcomeScaler
    item_weights: Vector
    centre: float
    slopes: Annotated[ndarray, shape("R")]
    scale: float


class ModelPart(FilePart):
    builds = fitted.Model
    design: DesignPart
    blocks: ByBlock[BlockPart]
    outcome: OutcomePart | None
    stand_in: ByComponent | None
    is_joint: bool = False


class DirectScalerPart(ScalerPart):
    features: Annotated[ndarray, shape("V", kinds="iu"), AMONG_FEATURES]
    centre: Annotated[ndarray, shape("V", finite=True)]
    slopes: Annotated[ndarray, shape("V", "R")]
    inverse_scale: Annotated[ndarray, shape("V")]
    harmony: Annotated[HarmonyPart, sets("V", lambda part: len(part.centre))] | None = None


class DirectBlockPart(BlockPart):
    scaler: DirectScalerPart
    weights: Annotated[ndarray, shape("V", "T", finite=True)]
    super_weights: Annotated[ndarray, shape("T", finite=True)]
    replay: Annotated[ndarray, shape("T", "T")]


class DirectPart(ModelPart):
    blocks: ByBlock[DirectBlockPart]  # type: ignore[assignment]


class BlockSummaryPart(FilePart):
    builds = summary.BlockSummary
    n_nonzero: ByComponent
    cumulative_variance: ByComponent
    total_squares: float
    residual_squares: ByComponent
    lambda_used: ByComponent
    lambda_largest: ByComponent


class SummaryPart(FilePart):
    builds = summary.Summary
    blocks: ByBlock[BlockSummaryPart]
    bic: dict[Side, ByComponent]
    outcome_share: dict[Side, ByComponent]
    correlation: ByComponent
    outcome_correlation: dict[Side, ByComponent]
    n_iter: ByComponent
    notes: list[str]


class PeoplePart(FilePart):
    builds = records.People
    subjects: Annotated[list[str], sets("N", len)]
    scores: dict[Side, Annotated[ndarray, shape("N", "K")]]
    diagnosis: Annotated[ndarray, shape("N")] | None
    outcome: Annotated[ndarray, shape("N")] | None
    lacking: dict[Side, Annotated[ndarray, shape("N", kinds="b")]] = {}


class YardstickPart(FilePart):
    builds = ranges.Yardstick
    features: Annotated[ndarray, shape("m", kinds="iu"), AMONG_FEATURES]
    centre: Annotated[ndarray, shape("m")]
    scale: Annotated[ndarray, shape("m")]


class BlockRangePart(FilePart):
    builds = ranges.BlockRange
    yardstick: YardstickPart
    limits: Annotated[ndarray, shape(3)]


class RangesPart(FilePart):
    builds = ranges.Ranges
    blocks: ByBlock[BlockRangePart]
    covariates: YardstickPart
    covariate_limit: float


class RosterPart(FilePart):
    builds = roster.Roster
    subjects: Annotated[list[str], sets("m", len)]
    set_aside: Annotated[ndarray, shape("m", kinds="b")]
    marks: ByBlock[Annotated[ndarray, shape("m", 2)]]


class CombinationPart(FilePart):
    builds = combination.Combination
    blocks: Annotated[list[str], sets("b", len)]
    given: Annotated[ndarray, shape("R", kinds="b")]
    slopes: Annotated[ndarray, shape("b", "...", "...", finite=True)]
    readout: Annotated[Any, Record(readout_from_record)]


class DetailsPart(FilePart):
    builds = records.Details
    loadings: ByBlock[ByFeature]
    patterns: dict[str, ByBlock[Annotated[ndarray, shape("P")]]] = {}
    nested_scores: dict[Side, Annotated[ndarray, shape("N", "K", "...")]] = {}
    readouts: dict[str, dict[str, Readout]]
    combinations: dict[str, dict[str, CombinationPart]] = {}
    direct: DirectPart | None = None
    ranges: RangesPart | None = None
    roster: RosterPart | None = None


class ProtocolPart(FilePart):
    builds = records.Protocol
    n_folds: int
    repeats: int
    by: str | None
    seed: int
    tuned: bool
    picked: bool = False


class PerformancePart(FilePart):
    builds = held_out.Performance
    metrics: dict[str, dict[Predictor, Metrics]]
    link: Vector
    score_outcome: dict[str, Vector]


class EstimatePart(FilePart):
    builds = intervals.Estimate
    value: float
    low: float
    high: float


class GainPart(FilePart):
    builds = ladder.Gain
    target: str
    predictor: str
    against: str
    adds: list[str]
    n_subjects: int
    difference: EstimatePart


class LadderPart(FilePart):
    builds = ladder.Ladder
    rungs: dict[str, dict[str, EstimatePart]]
    gains: list[GainPart]


class HeldOutPart(FilePart):
    builds = records.HeldOut
    subjects: Annotated[list[str], sets("N", len)]
    columns: dict[str, Annotated[list[int | float | str], sets("N", len)]]


class SubgroupPart(FilePart):
    builds = records.Subgroup
    target: str
    column: str
    level: str
    n_subjects: int
    estimate: EstimatePart


class AccuracyPart(FilePart):
    builds = variables.Accuracy
    names: Annotated[list[str], sets("m", len)]
    n_subjects: Annotated[ndarray, shape("m", finite=True)]
    r: Annotated[ndarray, shape("m")]
    q2: Annotated[ndarray, shape("m")]


class EvaluationPart(FilePart):
    builds = records.Evaluation
    protocol: ProtocolPart | None
    n_subjects: int
    model: PerformancePart
    baselines: PerformancePart | None = None
    q2: Vector | None = None
    blocks: dict[Side, list[str]] = {}
    notes: list[str] = []
    ladder: LadderPart | None = None
    held_out: HeldOutPart | None = None
    by_subgroup: list[SubgroupPart] = []
    by_variable: dict[str, AccuracyPart] = {}


class PermutationsPart(FilePart):
    builds = permutation.Permutations
    n_permutations: int
    seed: int
    outcome: float | None
    association: Vector
    stop_early: bool = False


class SelectionPart(FilePart):
    builds = stability.Selection
    n_bootstraps: int
    seed: int
    frequency: ByBlock[ByFeature]
    sign: ByBlock[ByFeature]
    in_any: ByBlock[Annotated[ndarray, shape("P")]]


class SearchPart(FilePart):
    builds = tuning.Search
    start: Annotated[Settings, sets("Searched", lambda start: start.n_components)]
    criterion: str
    vary: tuple[str, ...]
    mu_grid: tuple[float, ...]
    n_folds: int
    seed: int


class CriterionPart(FilePart):
    builds = criteria.CriterionValues
    value: Annotated[ndarray, shape("Searched")]
    by_fold: ndarray


class TrialPart(FilePart):
    builds = tuning.Trial
    settings: Settings
    varied: str
    level: float
    scored: CriterionPart
    log_kept: dict[str, float]


class TuningPart(FilePart):
    builds = tuning.Searched
    search: SearchPart
    settings: Settings
    value: float
    trials: list[TrialPart]


class FindingsPart(FilePart):
    builds = ledger.Findings
    evaluation: EvaluationPart | None = None
    compared: EvaluationPart | None = None
    permutations: PermutationsPart | None = None
    selection: SelectionPart | None = None
    tuning: TuningPart | None = None
    test: EvaluationPart | None = None
    scan: ScanPart | None = None
    n_tried: int
    n_tried_with_test_set: int


class File(FilePart):
    """All but the header. The spaces come first, as they set the sizes of the rest."""

    spaces: ByBlock[Space]
    covariate_space: Annotated[
        Annotated[Any, Record(_covariates)] | None, sets("C", lambda space: space.n_features if space else 0)
    ]
    settings: Settings
    about: AboutPart
    model: ModelPart
    summary: SummaryPart
    people: PeoplePart | None
    details: DetailsPart
    findings: FindingsPart
    shareable: bool = False
