"""The `smsma-viz` command. Each subcommand imports what it needs when it runs, so that `--help` is instant."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

import smsma_viz as sv
from smsma_viz.core.errors import InputError, unknown

FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)


class Commands(click.Group):
    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except InputError as error:
            raise click.ClickException(str(error)) from error
        except MemoryError as error:
            raise click.ClickException("Out of memory. Use a wider knot spacing, or fewer SNPs.") from error
        except OSError as error:
            if error.filename is None:  # Such as a closed pipe, which Click handles.
                raise
            raise click.ClickException(f"Cannot use {error.filename}: {error.strerror}.") from error
        except RuntimeError as error:
            if "no locator available" not in str(error):  # Numba has no exception of its own for this.
                raise
            raise click.ClickException(
                "There is nowhere to keep the compiled loops. Set HOME, or NUMBA_CACHE_DIR, to a writable folder."
            ) from error


@contextmanager
def _stoppable() -> Iterator[None]:
    """Ctrl-C and `kill` unwind the work, so that scratch files go, and show no traceback."""
    hook, stopped = sys.excepthook, []

    def stop(number: int, _: object) -> None:
        stopped.append(number)
        sys.excepthook = lambda *_: None  # A C extension that is being imported prints the interrupt itself.
        raise KeyboardInterrupt

    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    earlier = {each: signal.signal(each, stop) for each in numbers if signal.getsignal(each) is not signal.SIG_IGN}
    try:
        yield
    except Exception:
        if stopped:  # Such an extension also turns it into an ImportError.
            raise click.Abort from None
        raise
    finally:
        sys.excepthook = hook
        for number, handler in earlier.items():
            signal.signal(number, handler)


@click.group(cls=Commands, invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="smsma-viz")
@click.pass_context
def main(context: click.Context) -> None:
    """Multimodal brain imaging genetics. With no command, open the dashboard on the synthetic sample study."""
    for stream in (sys.stdout, sys.stderr):  # Windows redirects them in a code page that has no μ, and few names.
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    if context.invoked_subcommand is None:
        context.invoke(serve)


@main.command()
@click.argument("source", required=False, type=click.Path(exists=True, path_type=Path))
@click.option("--port", type=click.IntRange(0, 65535), help="By default 5006, or any free port if that is taken.")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@click.option(
    "--data",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The folder that the Data step may browse: by default SOURCE's, or the current one.",
)
def serve(source: Path | None, port: int | None, no_browser: bool, data: Path | None) -> None:
    """Open the dashboard on SOURCE: a study.toml, a saved .smsma file, or a folder of data."""
    from smsma_viz.ui.launcher import launch

    launch(source, data, port, open_browser=not no_browser, announce=click.echo)


@main.command()
@click.argument("folder", type=FOLDER)
@click.option("--size", type=click.Choice(["tiny", "small", "paper"]), default="small", show_default=True)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@click.option(
    "--design",
    type=click.Choice(["simple", "clinic"]),
    default="simple",
    show_default=True,
    help="clinic: 400 people in three groups at four sites, with gaps and follow-up.",
)
@_stoppable()
def sample(folder: Path, size: str, seed: int, design: str) -> None:
    """Write a synthetic study to FOLDER."""
    from smsma_viz.simulate.sample import write_sample

    click.echo(f"Wrote a synthetic study: {write_sample(folder, size, seed, design=design)}")


@main.command()
@click.argument("study", type=click.Path(path_type=Path))
@click.option("--quick", is_flag=True, help="Match the subjects only; read no image or genotype.")
@_stoppable()
def check(study: Path, quick: bool) -> None:
    """Show who matched, who was left out and why, and the QC counts.

    STUDY is a study.toml, or a folder of data, for which the proposed study.toml is printed first.
    """
    from smsma_viz.analysis.fitting import check_model, check_settings
    from smsma_viz.discovery.folder import draft_for, study_of

    if study.is_dir():
        draft = draft_for(study)
        if draft.modalities:  # printed first, so that a proposal with a fault can be saved and mended
            click.echo(f"# Proposed for {draft.folder / 'study.toml'}\n{draft.toml_text()}")
        opened = study_of(draft)
    else:
        opened = sv.Study.from_toml(study)
    check_settings(opened.model)
    click.echo(opened.account(read=not quick).text(subjects=True))
    if not quick:
        check_model(opened)


OUT = click.option("--out", type=FOLDER, required=True, help="The folder for the results.")
OVERWRITE = click.option("--overwrite", is_flag=True, help="Replace earlier results in the folder.")
SCHEDULER = click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster, which receives the data.")


def _analysis(command: Callable[..., None]) -> Callable[..., None]:
    """What `fit`, `tune` and `evidence` share."""
    options = [
        click.argument("study", type=FILE),
        OUT,
        click.option(
            "--set",
            "changes",
            multiple=True,
            metavar="KEY=VALUE",
            help="A [model] setting, as in TOML: --set mu_yz=0.8.",
        ),
        click.option("--folds", type=click.IntRange(2), default=10, show_default=True),
        click.option("--repeats", type=click.IntRange(1), default=1, show_default=True, help="Of the folds."),
        click.option("--by", metavar="COLUMN", help="Leave out each site, or other level of this column, in turn."),
        click.option("--seed", type=click.IntRange(0), default=0, show_default=True),
        click.option("--reveal", is_flag=True, help="Score the test set that test_size set aside."),
        click.option("--no-scores", is_flag=True, help="Write no subject's ID or values to any file."),
        click.option("--subjects-in-report", is_flag=True, help="Add IDs and scores to the report."),
        OVERWRITE,
        SCHEDULER,
    ]
    for option in reversed(options):
        command = option(command)
    return command


def _resamples(command: Callable[..., None]) -> Callable[..., None]:
    for name, default in (("--bootstraps", 200), ("--permutations", 999)):
        command = click.option(name, type=click.IntRange(1), default=default, show_default=True)(command)
    return command


@main.command()
@_analysis
def fit(**options: Any) -> None:
    """Fit and cross-validate a study, and write its tables, maps and report."""
    _run(None, None, **options)


@main.command()
@_analysis
@click.option("--criterion", help="As in sv.tune, such as bic. By default, held-out prediction.")
@click.option("--vary", multiple=True, type=click.Choice(["lambda", "n_components", "mu"]), help="May be repeated.")
@click.option("--evidence", "examine", is_flag=True, help="Also do what the evidence command does.")
@_resamples
def tune(
    criterion: str | None, vary: tuple[str, ...], examine: bool, permutations: int, bootstraps: int, **options: Any
) -> None:
    """As fit, with the settings chosen automatically, and chosen again in each fold."""
    from smsma_viz.evaluation.criteria import LABELS

    if criterion and criterion not in LABELS:  # before the study is read
        raise InputError(unknown("criterion", criterion, LABELS))
    source = click.get_current_context().get_parameter_source
    examine |= any(source(name) is not ParameterSource.DEFAULT for name in ("permutations", "bootstraps"))
    search = {"criterion": criterion, "vary": vary or None, "seed": options["seed"]}
    _run(search, (permutations, bootstraps) if examine else None, **options)


@main.command()
@_analysis
@_resamples
def evidence(permutations: int, bootstraps: int, **options: Any) -> None:
    """As fit, with baselines, permutation tests, stability and a verdict."""
    _run(None, (permutations, bootstraps), **options)


@main.command()
@click.argument("study", type=FILE)
@OUT
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@OVERWRITE
@SCHEDULER
@_stoppable()
def scan(study: Path, out: Path, seed: int, overwrite: bool, scheduler: str | None) -> None:
    """Find the loci and regions that pass at 5% family-wise error, and write summary statistics. Nothing is fitted."""
    from smsma_viz.figures.folder import reserved
    from smsma_viz.figures.scan_files import FOLDER, write_alone

    opened = sv.Study.from_toml(study)
    with reserved(out, overwrite), _cluster(scheduler):
        found = sv.scan(opened, seed)
        write_alone(found, out)
    click.echo(f"{found}\nThe tables are in {out / FOLDER}")


@_stoppable()
def _run(
    search: dict[str, Any] | None,
    resamples: tuple[int, int] | None,
    study: Path,
    out: Path,
    changes: tuple[str, ...],
    folds: int,
    repeats: int,
    by: str | None,
    seed: int,
    reveal: bool,
    no_scores: bool,
    subjects_in_report: bool,
    overwrite: bool,
    scheduler: str | None,
) -> None:
    """`search` holds the arguments of tuning, and `resamples` the numbers of permutations and bootstraps."""
    from smsma_viz.analysis.anonymity import check_shareable
    from smsma_viz.analysis.verdict import judge
    from smsma_viz.figures.export import check_privacy
    from smsma_viz.figures.folder import reserved

    opened, settings = sv.Study.from_toml(study), _settings(changes)
    check_privacy(not no_scores, subjects_in_report)
    if reveal and not (opened.model | settings).get("test_size"):
        raise InputError("--reveal needs a test set. Set one aside with --set test_size=0.2, for example.")
    with reserved(out, overwrite):
        with _cluster(scheduler):
            result = sv.fit(opened, **settings) if search is None else sv.tune(opened, **search, **settings)
            if no_scores:
                check_shareable(result)
            if resamples:
                sv.evidence(result, *resamples, folds, repeats, by, seed)
            evaluation = sv.evaluate(result, folds, repeats, by, seed=seed)
        if reveal:
            sv.reveal(result)
        sv.export(result, out, scores=not no_scores, subjects_in_report=subjects_in_report, overwrite=overwrite)
    lines = [result, *result.notes, evaluation, judge(result), f"The report is {out / 'report.html'}"]
    if result.about.n_left_out:
        lines.insert(1, f"{result.about.n_left_out:,} subjects were left out; `smsma-viz check` says who and why.")
    click.echo("\n".join(map(str, lines)))


def _settings(changes: tuple[str, ...]) -> dict[str, Any]:
    import tomllib

    from smsma_viz.analysis.fitting import check_settings

    try:
        settings = tomllib.loads("\n".join(changes))
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"""--set takes KEY=VALUE as in TOML, such as mu_yz=0.8 or 'penalty="scad"': {error}."""
        ) from error
    check_settings(settings)
    return settings


@contextmanager
def _cluster(address: str | None) -> Iterator[None]:
    if address is None:
        yield
        return
    try:
        from distributed import Client

        client = Client(address, timeout=10)
    except ImportError as error:
        raise InputError('--scheduler needs the Dask extra: pip install ".[dask]" in the checkout.') from error
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach the Dask scheduler at {address}: {error}") from error
    with client:
        yield


@main.command()
@click.argument("run", type=FILE)
@click.argument("study", type=FILE)
@click.option("--out", type=FILE, help="A CSV file; by default the table is printed.")
@click.option("--overwrite", is_flag=True)
@click.option("--reveal", is_flag=True, help="Also score the model's test set, if STUDY holds it.")
@click.option("--prevalence", type=float, help="The share of cases among such people; by default the study's.")
@_stoppable()
def predict(run: Path, study: Path, out: Path | None, overwrite: bool, reveal: bool, prevalence: float | None) -> None:
    """Score the people of STUDY with the model saved in RUN, and validate it if they have a diagnosis or outcome."""
    from smsma_viz.analysis.prediction import Scored
    from smsma_viz.analysis.validation import assess, can_assess
    from smsma_viz.figures.files import csv_text, refuse_taken, write_private

    if out and not overwrite:
        refuse_taken([out])
    scored = Scored.of(sv.load(run), sv.Study.from_toml(study), None, reveal)
    text = csv_text(scored.table(prevalence))
    if out:
        write_private(out, text)
    else:
        sys.stdout.write(text)
    for line in [*scored.account(subjects=True), *([assess(scored)] if can_assess(scored) else [])]:
        click.echo(line, err=True)


@main.command()
@click.option("--out", type=FOLDER, required=True)
@click.option("--replicates", type=click.IntRange(2), default=100, show_default=True)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
def reproduce(out: Path, replicates: int, seed: int) -> None:
    """Rerun the two papers' simulations, and draw their figures."""
    from smsma_viz import reproduce as studies

    studies.reproduce(out, replicates, seed)
    click.echo(f"The tables and figures are in {out}")


@main.command()
@click.option("--out", type=FOLDER, required=True)
@click.option("--replicates", type=click.IntRange(2), default=300, show_default=True)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
def calibrate(out: Path, replicates: int, seed: int) -> None:
    """Measure the false-positive rate and power of the tests, by simulation."""
    from smsma_viz import reproduce as studies

    studies.calibrate(out, replicates, seed)
    click.echo(f"The tables are in {out}")


@main.command()
@click.option("--clear", is_flag=True, help="Remove every entry.")
def cache(clear: bool) -> None:
    """List the reduced blocks that are kept on disk."""
    from smsma_viz.study import cache as store

    if clear:
        click.echo(f"Freed {store.clear() / 1e6:,.1f} MB.")
    entries = store.entries()
    click.echo(f"{store.folder()}: {len(entries)} entries, {sum(entry.size for entry in entries) / 1e6:,.1f} MB")
    for entry in entries:
        click.echo(f"  {entry.written:%Y-%m-%d %H:%M}  {entry.size / 1e6:9,.1f} MB  {entry.kind}")
