"""Train the acuity paper's three models, ship them, and print its Tables 3 and 4 with our figures.

    python -m training.train_paper_acuity [--cnn-runs 10] [--cnn-cross-validation]

The shipped CNN learns only from patients outside the paper. The first two options also train it as
the paper does. Finished runs are kept in runs/cnn, and are not repeated.
"""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import pandas as pd
import torch
import typer
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV

from napari_ohx.acuity.inputs import INPUTS
from napari_ohx.acuity.logistic import FROM_SCAN, MODELS, LogisticModel
from napari_ohx.acuity.scan_network import CNN_WEIGHTS, load_network
from napari_ohx.acuity.wording import importance
from napari_ohx.terminal import exit_on_user_error
from training.acuity import cnn_designs, cnn_plan
from training.acuity.cnn import Run, save_network
from training.acuity.cnn_queue import run_queue, weights_path
from training.acuity.cnn_scores import describe_test, read_cohort
from training.acuity.paper_tables import AS_THE_PAPER, Trial, Trials, draw_curves, table_3, table_4
from training.acuity.records import folds, read_records
from training.cache import RUNS

FOLDER = RUNS / "cnn"
_REGRESSIONS = {"clinical": list(INPUTS), "hybrid": [*INPUTS, FROM_SCAN]}


def fit_logistic(patients: pd.DataFrame, inputs: list[str]) -> LogisticModel:
    """Fit a gain of 15 letters as the paper does."""
    values = patients[inputs].astype(float)
    mean = values.mean()
    scale = values.std(ddof=0).clip(lower=1e-6)
    regression = LogisticRegressionCV(
        cv=10, scoring="accuracy", l1_ratios=(0,), use_legacy_attributes=False
    )
    regression.fit(((values - mean) / scale).fillna(0), patients.gained)
    return LogisticModel(
        inputs=inputs,
        mean=mean.tolist(),
        scale=scale.tolist(),
        weights=regression.coef_[0].tolist(),
        intercept=regression.intercept_.item(),
    )


def trial(model: str, fitted: pd.DataFrame, held: pd.DataFrame) -> Trial:
    """Test the "clinical", "CNN" or "hybrid" model, where the patients have the CNN's chances."""
    if model == "CNN":
        return held.gained.to_numpy(), held[FROM_SCAN].to_numpy()
    return held.gained.to_numpy(), fit_logistic(fitted, _REGRESSIONS[model]).probability(held)


def ship_cnn(others: pd.DataFrame, runs: list[Run]) -> None:
    """Choose a design by its held-out folds, turn its scores into log odds by them, and ship it."""
    out_of_fold = {}
    for name in cnn_designs.DESIGNS:
        own_folds = [run for run in runs if run.name.startswith(f"{name}-fold")]
        scored = pd.concat([cnn_plan.read_result(FOLDER, run) for run in own_folds])
        out_of_fold[name] = scored.join(others).dropna(subset="gain")
    comparison = cnn_designs.compare_designs(out_of_fold)
    chosen = cnn_designs.choose_design(comparison)
    patients = out_of_fold[chosen]
    print(
        f"Out of fold, on {len(patients)} other patients\n{comparison.round(3)}\nChosen: {chosen}"
    )

    link = LogisticRegression().fit(patients[["score"]], patients.gained)
    network = load_network(weights_path(FOLDER, f"{chosen}-all"))
    with torch.no_grad():
        network.head.weight.mul_(link.coef_.item())
        network.head.bias.mul_(link.coef_.item()).add_(link.intercept_.item())
    save_network(network, CNN_WEIGHTS)


def paper_trials(cohort: pd.DataFrame, runs: list[Run], tested: str) -> Trials:
    """Test the CNN of each run of the paper's protocol, and a hybrid made from it."""
    trials: Trials = {}
    for run in runs:
        patients = cohort.assign(**{FROM_SCAN: cnn_plan.read_result(FOLDER, run).chance})
        seen = [*run.fitted, *(patient for patient, _ in run.validation or [])]
        for model in ("CNN", "hybrid"):
            found = trial(model, patients.loc[seen], patients.drop(seen))
            trials.setdefault((model + AS_THE_PAPER, tested), []).append(found)
    return trials


def main(
    cnn_runs: Annotated[
        int, typer.Option(min=0, help="Runs of the paper's protocol on its split. It made 10.")
    ] = 3,
    cnn_cross_validation: Annotated[
        bool, typer.Option(help="The paper's 100 cross-validation runs too.")
    ] = False,
    patience: Annotated[
        int, typer.Option(help="Checks without a gain before such a run stops; 20 never does.")
    ] = cnn_plan.FULL_PATIENCE,
    plot: Path = RUNS / "acuity-curves.png",
) -> None:
    cohort, _ = read_records()
    others = cnn_designs.other_patients()
    ours = cnn_designs.design_runs(others)
    held_out = cnn_plan.held_out_runs(cohort, cnn_runs, patience)
    crossed = cnn_plan.cross_validation_runs(cohort, patience) if cnn_cross_validation else []
    cnn_plan.write_plan(FOLDER, [*ours, *held_out, *crossed])
    run_queue(FOLDER)
    ship_cnn(others, ours)
    cohort = read_cohort(load_network(CNN_WEIGHTS), cohort)
    print(f"\n{describe_test(cohort)}\n")

    fitted = cohort[cohort.part != "test"]
    test = cohort[cohort.part == "test"]
    for name, inputs in _REGRESSIONS.items():
        regression = fit_logistic(fitted, inputs)
        (MODELS / f"{name}.json").write_text(json.dumps(asdict(regression)) + "\n")
        print(f"{name}. {importance(regression.importance)}")
    trials: Trials = {}
    for tested, splits in (("held-out", [(fitted, test)]), ("cross-validated", [*folds(cohort)])):
        for model in ("clinical", "CNN", "hybrid"):
            trials[model, tested] = [trial(model, *split) for split in splits]
    trials |= paper_trials(cohort, held_out, "held-out")
    trials |= paper_trials(cohort, crossed, "cross-validated")

    _, hybrid_chances = trials["hybrid", "held-out"][0]
    print(f"\nTable 3: ours, and the paper's in brackets\n{table_3(trials)}")
    print(f"\nTable 4: the hybrid's test eyes\n{table_4(test, hybrid_chances)}")
    draw_curves(trials, plot)


if __name__ == "__main__":
    exit_on_user_error(lambda: typer.run(main))
