"""The `ohx` commands. Each imports what it needs when it runs, so that `--help` is quick."""

import atexit
import gc
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from napari_ohx.cli import predicting, publishing
from napari_ohx.errors import OhxError
from napari_ohx.scans.spacing import PRESETS, GivenSpacing, ScaleBar, given_spacing
from napari_ohx.terminal import exit_on_user_error, progress_bar

app = typer.Typer(
    help=(
        "Segment and measure macular holes in retinal OCT. Research software, not a medical device."
    ),
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

_OBJECTS_BETWEEN_COLLECTIONS = 500_000
_THREAD_TURN_S = 0.0005

Model = Annotated[
    str, typer.Option(help="fast, unet48, a model file, or a .py file that builds one.")
]
Labelled = Annotated[Path, typer.Argument(help="Saved cases, scans with masks, or OIMHS's layout.")]
Device = Annotated[str, typer.Option(help="auto, cpu, cuda or mps.")]
Cleanup = Annotated[
    Literal["default", "paper", "none"], typer.Option(help="The paper's can erase a real hole.")
]
Series = Annotated[
    int | None, typer.Option(help="One series of a file that holds several, from 0. Default: all.")
]
Tissue = Annotated[str | None, typer.Option(help="What black-and-white masks mark, such as cyst.")]
Seed = Annotated[int, typer.Option(min=0, help="For the explanations' random samples.")]
Axial = Annotated[float | None, typer.Option(help="Micrometres per pixel in depth.")]
Lateral = Annotated[float | None, typer.Option(help="Micrometres per pixel across.")]
PresetName = Annotated[str | None, typer.Option(help=f"For uncropped scans: {', '.join(PRESETS)}.")]
_SPACING_OPTIONS = ("--axial-um", "--lateral-um", "--preset")
ScaleBarLength = Annotated[
    float | None, typer.Option(help="Take the spacing from burnt-in scale bars of this length.")
]
Between = Annotated[
    float | None, typer.Option(help="Micrometres between parallel slices, for volumes.")
]


def _spacing(
    axial_um: float | None,
    lateral_um: float | None,
    slice_um: float | None,
    preset: str | None,
    scale_bar_um: float | None,
) -> GivenSpacing | None:
    if scale_bar_um is None:
        return given_spacing(axial_um, lateral_um, slice_um, preset, _SPACING_OPTIONS)
    if preset or axial_um is not None or lateral_um is not None:
        raise OhxError("Give either --scale-bar-um or another spacing, not both.")
    return ScaleBar(scale_bar_um, slice_um)


@app.command()
def view(
    path: Annotated[
        Path | None,
        typer.Argument(help="A scan, a folder of slices, or results. Default: the sample."),
    ] = None,
    axial_um: Axial = None,
    lateral_um: Lateral = None,
    slice_um: Between = None,
    preset: PresetName = None,
    scale_bar_um: ScaleBarLength = None,
    series: Series = None,
) -> None:
    """Open napari with the docks. Without a display, analyse the sample."""
    from napari_ohx.cli.viewing import view_or_demo

    view_or_demo(path, _spacing(axial_um, lateral_um, slice_um, preset, scale_bar_um), series)


@app.command()
def analyse(
    paths: Annotated[
        list[Path], typer.Argument(help="Files, or folders that are searched to any depth.")
    ],
    out: Annotated[
        Path | None, typer.Option(help="The folder for the tables, and for each scan's case.")
    ] = None,
    axial_um: Axial = None,
    lateral_um: Lateral = None,
    slice_um: Between = None,
    preset: PresetName = None,
    scale_bar_um: ScaleBarLength = None,
    batch: Annotated[
        bool, typer.Option("--batch", help="Pictures at the top of a folder are scans, not slices.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only show what would be taken as which scan.")
    ] = False,
    pattern: Annotated[
        str | None,
        typer.Option(help="Who and when, from each path: such as {subject}_{visit}_{line}."),
    ] = None,
    table: Annotated[
        Path | None,
        typer.Option(help="A clinic's CSV or XLSX table, with rows by file or by patient."),
    ] = None,
    report: Annotated[
        bool, typer.Option("--report", help="Also write a page for each eye, and an index.")
    ] = False,
    explain: Annotated[
        bool, typer.Option("--explain", help="Also write each lesion's heatmap and metrics.")
    ] = False,
    seed: Seed = 0,
    model: Model = "fast",
    series: Series = None,
    lines: Annotated[
        bool, typer.Option("--lines", help="The slices are radial, circular or unrelated.")
    ] = False,
    cleanup: Cleanup = "default",
    device: Device = "auto",
    scheduler: Annotated[
        str | None, typer.Option(help="A Dask scheduler's address, to run on its cluster.")
    ] = None,
) -> None:
    """Segment and measure eyes. A stopped run resumes. The exit code is 1 if any eye failed."""
    from napari_ohx.cli.analysing import analyse_and_tell, tell_reports
    from napari_ohx.cli.planning import tell_passed_over, tell_plan
    from napari_ohx.pipeline.analysis import Settings
    from napari_ohx.pipeline.finding import find_sources

    spacing = _spacing(axial_um, lateral_um, slice_um, preset, scale_bar_um)
    settings = Settings(
        spacing=spacing,
        model=model,
        series=series,
        are_lines=lines,
        cleanup=cleanup,
        device=device,
        explain=explain,
        seed=seed,
    )
    sources, passed_over = find_sources(
        paths, out, is_batch=batch, spacing=spacing, pattern=pattern, are_lines=lines, series=series
    )
    if dry_run:
        sys.exit(0 if tell_plan(sources, passed_over, out, settings, pattern, table) else 1)
    if out is None:
        raise typer.BadParameter("It is needed, except with --dry-run.", param_hint="--out")
    tell_passed_over(passed_over)
    is_whole = analyse_and_tell(
        sources, out, settings, pattern=pattern, table=table, scheduler=scheduler
    )
    if (report and not tell_reports(out)) or not is_whole:
        sys.exit(1)


@app.command()
def report(folder: Annotated[Path, typer.Argument(help="A results folder.")]) -> None:
    """Write a page for each eye as it is now, and an index, into the folder's `reports`."""
    from napari_ohx.cli.analysing import tell_reports

    sys.exit(0 if tell_reports(folder) else 1)


app.command()(publishing.summary)
app.command()(publishing.figure)
app.command()(publishing.readings)
app.command()(predicting.predict)
app.command()(predicting.recalibrate)


@app.command()
def evaluate(
    folder: Labelled,
    second: Annotated[
        Path | None, typer.Argument(help="Another grader's folder, to compare with the first.")
    ] = None,
    model: Model = "fast",
    tissue: Tissue = None,
    out: Annotated[Path | None, typer.Option(help="A CSV or XLSX file for the scores.")] = None,
    cleanup: Cleanup = "default",
    device: Device = "auto",
) -> None:
    """Score a model against labels, or compare two graders' folders."""
    from napari_ohx.cli.scoring import tell_agreement, tell_scores

    if second:
        tell_agreement(folder, second, tissue, out)
    else:
        tell_scores(folder, model, tissue, out, cleanup, device)


@app.command()
def finetune(
    folder: Labelled,
    out: Annotated[Path, typer.Option(help="The new model's file, such as clinic.safetensors.")],
    model: Annotated[str, typer.Option(help="The model to start from.")] = "fast",
    tissues: Annotated[
        str | None,
        typer.Option(help="Those that were checked, such as hole,cyst. By default, all."),
    ] = None,
    steps: Annotated[
        int | None, typer.Option(min=1, help="Training steps. The default takes a minute or two.")
    ] = None,
    seed: Annotated[
        int, typer.Option(min=0, help="For the training, and for who is held out.")
    ] = 0,
    device: Device = "auto",
) -> None:
    """Teach a model from edited and accepted slices, and say whether it became better."""
    from napari_ohx.cli.scoring import tell_fine_tuning
    from napari_ohx.learning.finetuning import CHECKABLE_TISSUES, finetune

    checked = CHECKABLE_TISSUES if tissues is None else tissues.lower().replace(",", " ").split()
    with progress_bar("Fine-tuning") as progress:
        result = finetune(
            folder,
            out,
            model=model,
            tissues=checked,
            steps=steps,
            seed=seed,
            device=device,
            progress=progress,
        )
    tell_fine_tuning(result)


@app.command()
def rerun(
    folder: Annotated[Path, typer.Argument(help="A results folder.")],
    model: Annotated[str, typer.Option(help="fast, unet48, or a model's file.")],
    device: Device = "auto",
) -> None:
    """Run another model on the scans that no person has worked on."""
    from napari_ohx.pipeline.open_study import open_study

    study = open_study(folder)
    with progress_bar("Segmenting") as progress:
        study.rerun(model, device, progress)
    print(*study.remarks, sep="\n")


@app.command()
def regimes(
    folder: Labelled,
    model: Annotated[str, typer.Option(help="A fine-tuned model's file.")],
    device: Device = "auto",
) -> None:
    """Fit a fine-tuned model's own regimes, and store them beside it."""
    from napari_ohx.learning.regime_fitting import describe_fits, refit_regimes

    with progress_bar("Explaining") as progress:
        print(describe_fits(refit_regimes(folder, model, device=device, progress=progress)))


@app.command()
def export(
    folder: Annotated[Path, typer.Argument(help="A results folder, or one case.")],
    out: Annotated[Path, typer.Option(help="The folder for the labels.")],
    kind: Annotated[
        Literal["tiff", "nifti", "oimhs"], typer.Option("--format", help="oimhs is colour PNGs.")
    ] = "tiff",
    with_scans: Annotated[
        bool, typer.Option("--with-scans", help="Also write each scan, in the same format.")
    ] = False,
) -> None:
    """Write cases' labels for other programs."""
    from napari_ohx.storage.label_exchange import export_labels

    with progress_bar("Exporting") as progress:
        written = export_labels(folder, out, kind, progress, with_scans)
    print(f"The labels of {len(written)} scan(s) are in {out.resolve()}")


@app.command("import")
def import_(
    labels: Annotated[
        Path, typer.Argument(help="A TIFF, NIfTI, NRRD, MHD or PNG file, or a folder of PNGs.")
    ],
    case: Annotated[Path, typer.Argument(help="The case's folder.")],
    grader: Annotated[str, typer.Option(help="Who made them. Default: your login name.")] = "",
    tissue: Annotated[
        str | None, typer.Option(help="What a black-and-white mask marks, such as hole or cyst.")
    ] = None,
) -> None:
    """Put labels from another program in a case, as a person's edits."""
    from napari_ohx.home import login_name
    from napari_ohx.storage.label_exchange import import_labels

    changed = import_labels(labels, case, grader or login_name(), tissue)
    print(f"{changed} slice(s) changed.")


@app.command()
def cohort(
    folder: Annotated[Path, typer.Argument(help="The output folder of `ohx analyse`.")],
    out: Annotated[Path, typer.Option(help="The folder for the tables and cohort.html.")],
    reference: Annotated[
        Path | None, typer.Option(help="A labelled folder, as for `ohx evaluate`.")
    ] = None,
    tissue: Tissue = None,
    flags: Annotated[
        Path | None, typer.Option(help="A CSV or XLSX table: eye, slice, and a column a flag.")
    ] = None,
    model: Annotated[
        str | None, typer.Option(help="The eyes' model, if it has moved or is a .py file.")
    ] = None,
    seed: Seed = 0,
    device: Device = "auto",
) -> None:
    """Analyse the explanations and regimes of a set of eyes, as the paper does."""
    from napari_ohx.evaluation.cohort import analyse_cohort
    from napari_ohx.evaluation.cohort_eyes import analysed_eyes
    from napari_ohx.evaluation.quality_flags import read_flags
    from napari_ohx.reports.cohort import write_cohort

    eyes = analysed_eyes(folder, reference, tissue, model)
    quality = read_flags(flags) if flags else None
    with progress_bar("Explaining") as progress:
        found = analyse_cohort(eyes, out, quality, seed=seed, device=device, progress=progress)
    print(f"The analysis is in {write_cohort(found, out).resolve()}")


@app.command()
def info() -> None:
    """Show versions, devices and models, for a bug report."""
    from napari_ohx.cli.info import describe_installation

    for name, value in describe_installation():
        print(f"{name:<14}{value}")


def main() -> None:
    # Importing torch makes a million lasting objects, which the usual threshold would walk often.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    # After each layer of a network, a thread would wait up to 5 ms for another's Python code.
    sys.setswitchinterval(_THREAD_TURN_S)
    exit_on_user_error(app)
