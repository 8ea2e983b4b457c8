"""What a fitted estimator's summary says."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._criteria import CRITERION_NAMES
from ._path import GammaLassoPath
from ._summary import Summary

RULE_NAMES = CRITERION_NAMES | {"min": "CV min", "1se": "CV 1se"}


def model_summary(model: Any, feature_names: Any, max_rows: int | None) -> Summary:
    path, index, rule = model.path_, model.best_index_, model._selected_by
    coef, has_offset = model.coef_.ravel(), path._offset_position is not None
    criterion = rule if rule in CRITERION_NAMES else "aicc"
    by = f", selected by {RULE_NAMES[rule]}" if rule else ""
    if rule and model.overruled_:
        by = ", selected by the safeguard"
    facts = {"segment": f"{index} of 0 to {len(path.alphas) - 1}{by}"}
    if model.overruled_:
        facts["overruled"] = model.safeguard_["reason"]
    facts["alpha"] = model.alpha_
    if np.ndim(model.gamma):
        facts["gamma"] = model.gamma_
    facts |= {
        "nonzero": f"{np.count_nonzero(coef) - has_offset} of {len(coef) - has_offset} slopes",
        "n": path.sample_size,
        "df": path.df[index],
        "deviance": path.deviance[index],
        "R2": path._r2()[index],
        CRITERION_NAMES[criterion]: getattr(path, criterion)[index],
    }
    if hasattr(model, "cv_mean_"):
        mean, se = model.cv_mean_[index], model.cv_se_[index]
        facts[f"CV {loss_name(model.scoring)}"] = f"{mean:.6g} (standard error {se:.2g})"
        facts["out-of-sample R2"] = model.cv_r2_[index]
    if path.family == "binomial":
        facts["log odds of"] = str(path.classes[1])
    if path.family == "poisson":
        facts["dispersion"] = model.dispersion_

    effect = coef * np.resize(path._column_sd, len(coef))
    used = np.flatnonzero(coef)
    used = used[np.argsort(-np.abs(effect[used]), kind="stable")]
    owners, columns = np.divmod(used, model.n_features_in_)
    intercepts = np.atleast_1d(model.intercept_)
    table: dict[str, Any] = {
        "term": ["(intercept)"] * len(intercepts) + term_labels(path, columns, feature_names)
    }
    if path.family == "multinomial":
        table["class"] = [str(label) for label in (*path.classes, *path.classes[owners])]
    table["coefficient"] = np.append(intercepts, coef[used])
    table["per sd"] = np.append(np.full(len(intercepts), np.nan), effect[used])
    return Summary(f"{type(model).__name__}, {path.family} family", facts, table, max_rows)


def loss_name(scoring: Any) -> str:
    """What `cv_mean_` is the mean of."""
    if scoring is None or scoring == "deviance":
        return "deviance"
    name = scoring if isinstance(scoring, str) else "score"
    return name.removeprefix("neg_") if name.startswith("neg_") else f"minus {name}"


def term_labels(path: GammaLassoPath, columns: NDArray[np.intp], feature_names: Any) -> list[str]:
    """Names for some of a path's columns: those given, those of the fit, or x0, x1 and so on."""
    names = path.feature_names if feature_names is None else list(feature_names)
    if names is not None and len(names) != len(path._column_sd):
        raise ValueError(
            f"feature_names has {len(names)} names, but X had {len(path._column_sd)} columns."
        )
    return [
        f"{f'x{j}' if names is None else names[j]}{' (offset)' * (j == path._offset_position)}"
        for j in columns.tolist()
    ]
