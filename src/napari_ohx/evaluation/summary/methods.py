"""A paper's methods paragraph, from what the cases say was run."""

from collections import Counter
from collections.abc import Iterable, Sequence
from importlib.metadata import version

from napari_ohx.evaluation.summary.eyes import StudyEyes
from napari_ohx.evaluation.summary.readings import GraderAgreement
from napari_ohx.pipeline.segmenting import cleanup_in
from napari_ohx.scans.spacing import SOURCE_TITLES
from napari_ohx.segmentation.model_file import SHIPPED_MODELS
from napari_ohx.storage.case_file import CaseFile, StoredModel, software

REFERENCES = (
    "Quantifying Explainability in OCT Segmentation of Macular Holes and Cysts: A SHAP-Based "
    "Coverage and Factor Contribution Analysis. Diagnostics 2026;16(1):97. "
    "doi:10.3390/diagnostics16010097",
    "Lachance A, Godbout M, Antaki F, et al. Predicting Visual Improvement After Macular Hole "
    "Surgery: A Combined Model Using Deep Learning and Clinical Features. "
    "Transl Vis Sci Technol 2022;11(4):6.",
    "Duker JS, Kaiser PK, Binder S, et al. The International Vitreomacular Traction Study Group "
    "classification of vitreomacular adhesion, traction, and macular hole. "
    "Ophthalmology 2013;120(12):2611-2619. doi:10.1016/j.ophtha.2013.07.042",
)


def methods_paragraph(
    study: StudyEyes,
    cases: Sequence[CaseFile],
    graders: GraderAgreement,
    has_closure: bool,
    has_clinic_values: bool,
) -> str:
    scans = study.scan_counts
    sentences = [
        f"We analysed {scans['analysed']} OCT scans of {len(study.eyes)} eyes of "
        f"{len(study.sides_by_patient)} patients with {software()}, whose segmentation follows a "
        "published 2.5D U-Net [1]; its shipped models learnt in part from public scans of "
        "macular holes [2].",
        f"Outlines were drawn by {_counted(_models(case) for case in cases)}.",
        "Lengths were taken parallel to the retinal pigment epithelium, with "
        f"{_counted(SOURCE_TITLES[case.spacing_source] for case in cases)}.",
        "An eye's minimum linear diameter was the largest on any scan of a visit, and holes were "
        "classed as small (up to 250 µm), medium (up to 400 µm) or large [3].",
        _review(study, cases),
    ]
    if scans["failed"]:
        sentences.append(f"Another {scans['failed']} scan(s) could not be analysed.")
    if has_closure:
        sentences.append(
            "A hole counted as closed if no gradable scan of the last visit showed a "
            "full-thickness defect; rates have 95% Wilson intervals."
        )
    if graders.pairs:
        sentences.append(graders.methods())
    if has_clinic_values or graders.comparisons:
        sentences.append(
            "Agreement is given as Bland-Altman bias with 95% limits, and as ICC(2,1) (two-way, "
            "absolute agreement, single measures)."
        )
    both = study.patients_with_both_eyes
    if both:
        sentences.append(
            f"Each eye counted once; {both} patient(s) gave both eyes, which were treated as "
            "independent."
        )
    else:
        sentences.append("Each eye counted once, and no patient is known to have given both.")
    sentences.append(f"Statistics were computed with SciPy {version('scipy')}.")
    return " ".join(sentences)


def _review(study: StudyEyes, cases: Sequence[CaseFile]) -> str:
    scans = study.scan_counts
    if scans["unreviewed"] == scans["analysed"]:
        return "No result was reviewed by a person."
    graders = {case.review.grader for case in cases if case.review.grader}
    who = f"{len(graders)} grader(s)" if graders else "Graders"
    return (
        f"{who} signed off {scans['signed off']} scan(s), corrected {scans['corrected']} and found "
        f"{scans['ungradable']} ungradable; {scans['unreviewed']} were not reviewed."
    )


def _models(case: CaseFile) -> str:
    if case.model is None:
        return "graders alone"
    words = " and ".join(map(_model, [*case.earlier_models, case.model]))
    cleanup = cleanup_in(case.settings)
    if cleanup == "default":
        return words
    return f"{words} with {'no' if cleanup == 'none' else 'the published'} clean-up"


def _model(model: StoredModel) -> str:
    kind = "model" if model.reference in SHIPPED_MODELS else "custom model"
    return f"the {kind} {model.name} (SHA-256 {model.sha256[:12]})"


def _counted(phrases: Iterable[str]) -> str:
    counts = Counter(phrases).most_common()
    if len(counts) == 1:
        return counts[0][0]
    return ", ".join(f"{phrase} for {count} scan(s)" for phrase, count in counts)
