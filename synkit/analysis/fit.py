"""The analysis of one block by any method."""

import attrs
import numpy as np

from synkit.analysis.calls import CallRule, classify_pointwise, fit_excursion_rule, restrict_calls
from synkit.analysis.predictor import SURFACE_COLUMNS, Predictor
from synkit.analysis.regions import build_regions
from synkit.analysis.scan_statistic import RegionScores, scan_regions
from synkit.analysis.verdict import BlockSummary, VerdictResult, derive_verdict
from synkit.contracts.guard import wrap_plugin_errors
from synkit.fitting.margins import Margins, build_link
from synkit.fitting.single_drugs import single_drug_margins
from synkit.models.block import Block, Scale
from synkit.models.dose_groups import DoseGroups, require_combinations
from synkit.models.link import Link
from synkit.plugin import Departure, Estimate, Fit, Method, Settings
from synkit.plugin.fit import VERDICTS
from synkit.runtime.arrays import Columns, Floats
from synkit.runtime.errors import BlockError, PluginError
from synkit.runtime.seeds import spawn_rng


@attrs.frozen(eq=False)
class BlockFit(Predictor):
    """A fitted block, with the columns of ``points.csv`` at its sorted, distinct `doses`."""

    doses: Floats
    points: Columns
    summary: BlockSummary
    notes: tuple[str, ...]
    call_rule: CallRule | None
    """The rule behind `call`, if the surface has a band."""

    def predict(self, doses: Floats) -> Columns:
        return _add_calls(self, super().predict(doses), self.summary.verdict, self.call_rule)

    @property
    def reported_margins(self) -> Margins:
        """The curves behind the additive surface."""
        return self.method_fit.reported or self.margins

    @property
    def estimates(self) -> list[Estimate]:
        return [*self.reported_margins.estimates(self.settings.level), *self.method_fit.estimates]

    @property
    def details(self) -> dict[str, float]:
        """`sigma`, and the columns of the summary that are specific to the method."""
        details, index = dict(self.method_fit.details), self.settings.method.defines.index
        for row in self.method_fit.parameters:
            if index and row.parameter == index.name:
                details |= zip(index.columns, (row.estimate, row.lower, row.upper), strict=True)
        return details

    @property
    def estimated_means(self) -> Floats:
        """Each dose's fitted mean, or observed mean without a surface, on the analysis scale."""
        return self.points["fitted" if self.method_fit.surface else "observed"]


def fit_block(block: Block, settings: Settings) -> BlockFit:
    """Analyse one block. The result depends only on its wells, its name and `settings`."""
    if not len(block.response):
        raise BlockError("it has no readings")
    is_dosed, dosed_block = block.doses.max(axis=0) > 0, block.without_unused_drugs()
    fit = _run_method(dosed_block, settings)
    groups, margins, marginal = fit.groups, fit.margins, settings.marginal
    link = Link("identity", block.scale)
    if settings.method.defines.transformed:
        link = build_link(marginal, block.scale)
    if margins is None or "sigma" not in fit.details:
        monotherapy, sd = single_drug_margins(dosed_block, groups, marginal, settings.reference)
        margins = margins or monotherapy
        fit = attrs.evolve(fit, details={"sigma": abs(link.gain) * sd, **fit.details})

    observed = groups.mean(link.to_curve(block.scale.to_fraction(block.response[groups.well])))
    model = Predictor(block, settings, is_dosed, fit, margins, link, block.scale)
    if block.scale.provisional:
        model = attrs.evolve(model, scale=_resolve_scale(model, observed))
    doses = np.zeros((len(groups.doses), len(is_dosed)))
    doses[:, is_dosed] = groups.doses
    surface_columns = {name: np.full(len(doses), np.nan) for name in SURFACE_COLUMNS}
    points = {
        "wells": groups.counts.astype(np.int64),
        "observed": link.offset + link.gain * observed,
        **(model.predict(doses) if fit.surface else surface_columns),
    }
    result = _resolve_verdict(model, points["synergy"])
    summary, notes = _summarise_block(model, points, result), _collect_notes(model, points)
    rule = _fit_call_rule(model, points, summary.verdict)
    points = _add_calls(model, points, summary.verdict, rule)
    if settings.method.defines.test:
        points["in_finding"] = np.zeros(len(doses), dtype=bool)
        points["in_finding"][groups.combined] = result.finding.members if result.finding else False
    else:
        points["in_finding"] = np.full(len(doses), np.nan)
    fields = attrs.asdict(model, recurse=False)
    return BlockFit(
        **fields, doses=doses, points=points, summary=summary, notes=notes, call_rule=rule
    )


def _run_method(block: Block, settings: Settings) -> Fit:
    method, groups = settings.method, DoseGroups.of(block)
    require_combinations(block, groups)
    with wrap_plugin_errors(method, "fit"):
        try:
            fit = method.fit(block, groups, settings, spawn_rng(settings.seed, block.name))
        except np.linalg.LinAlgError as error:
            raise BlockError(f"its fit failed: {error}") from error
    if violation := _find_contract_violation(method, fit):
        raise PluginError(f"The method plugin '{method}' returned {violation} from fit().")
    return fit


def _find_contract_violation(method: Method, fit: object) -> str:
    """Describe how `fit` differs from `method.defines`, or return an empty string."""
    if not isinstance(fit, Fit):
        return f"a {type(fit).__name__}, and no Fit,"
    has_surface, has_test = fit.surface is not None, fit.p_value is not None
    has_band = fit.surface is not None and fit.surface.simultaneous is not None
    for name, is_present in {"surface": has_surface, "band": has_band, "test": has_test}.items():
        if is_present != getattr(method.defines, name):
            return f"{'a' if is_present else 'no'} {name}, against what it defines,"
    if undeclared := {row.parameter for row in fit.parameters} - set(method.defines.parameters):
        return f"the parameter '{min(undeclared)}', which it does not define,"
    if index := method.defines.index:
        if (row_count := sum(row.parameter == index.name for row in fit.parameters)) != 1:
            return f"{row_count} rows of its index '{index.name}', where one is needed,"
        if fit.verdict is None and not has_test:
            return "an index with no verdict"
    if fit.p_value is not None and not 0 <= fit.p_value <= 1:
        return f"the p-value {fit.p_value}"
    if fit.verdict is None and has_test and not has_surface:
        return "a test with neither a verdict nor a surface"
    if fit.verdict is not None and not (method.defines.verdict and fit.verdict in VERDICTS):
        return f"the verdict '{fit.verdict}'"
    return ""


def _resolve_scale(model: Predictor, observed: Floats) -> Scale:
    """Replace a provisional scale by the fitted baseline, and the fitted range if it increases."""
    scale, doses = model.block.scale, model.groups.doses
    if model.method_fit.surface:
        doses = np.vstack([np.zeros(doses.shape[1]), doses])
        values = model.predict_additive(doses) + model.predict_departure(doses).value
    else:
        values = np.append(model.link.to_curve(model.margins.curves.baseline()), observed)
    # A line in log dose has no baseline, so the provisional baseline is kept.
    fitted = scale.from_fraction(np.where(np.isfinite(values), model.link.to_fraction(values), 1))
    full_effect = 0.0 if scale.direction == "decreasing" else float(fitted.max())
    if (fitted[0] - full_effect) * scale.span <= 0:
        raise BlockError(f"no drug moves the signal as {scale.direction}. Check `direction`")
    basis = "the fitted baseline" if scale.direction == "decreasing" else "the fitted range"
    return Scale(float(fitted[0]), full_effect, basis)


def _resolve_verdict(model: Predictor, synergy: Floats) -> VerdictResult:
    """Return the method's verdict or, if it has only a p-value, the one its surface supports."""
    fit, settings, groups = model.method_fit, model.settings, model.groups
    p_value = np.nan if fit.p_value is None else float(fit.p_value)
    result = VerdictResult(verdict=fit.verdict, p_value=p_value, finding=fit.finding)
    if fit.surface is None:
        return result
    synergy, critical_value = synergy[groups.combined], fit.surface.pointwise
    factor = model.predict_synergy(groups.doses).root[groups.combined]
    if fit.p_value is None or fit.verdict is not None:
        mean = float(synergy.mean())
        half_width = critical_value * float(np.linalg.norm(factor.mean(axis=0)))
        lower, upper = mean - half_width, mean + half_width
        return attrs.evolve(result, synergy=mean, synergy_lower=lower, synergy_upper=upper)
    if (scan := fit.search) is None:
        rng = spawn_rng(settings.seed, model.block.name, "search")
        regions = build_regions(groups.doses[groups.combined], groups.counts[groups.combined])
        scores = RegionScores.from_means(regions, synergy, factor, settings.resamples, rng)
        scan = scan_regions(regions, synergy, factor, scores, settings.level)
    scan = attrs.evolve(scan, p_value=p_value)
    return derive_verdict(scan, synergy, factor, critical_value, settings)


def _fit_call_rule(model: Predictor, points: Columns, verdict: str | None) -> CallRule | None:
    surface, settings = model.method_fit.surface, model.settings
    if surface is None or surface.simultaneous is None:
        return None
    rule = CallRule(verdict, settings.min_effect, surface.simultaneous, surface.simultaneous)
    if surface.posterior_df is None or verdict in ("additive", "inconclusive"):
        return rule
    synergy, mask = model.predict_synergy(model.groups.doses), ~points["extrapolated"]
    remainder = np.broadcast_to(synergy.remainder, len(mask))
    posterior = Departure(synergy.value[mask], synergy.root[mask], remainder[mask])
    rng = spawn_rng(settings.seed, model.block.name, "calls")
    return fit_excursion_rule(rule, posterior, surface.posterior_df, settings.level, rng)


def _add_calls(
    model: Predictor, columns: Columns, verdict: str | None, rule: CallRule | None
) -> Columns:
    """Return `columns` with `call` and `call_limit` inserted before `sign_probability`."""
    limits = np.full(len(columns["synergy"]), np.nan)
    if (surface := model.method_fit.surface) is None:
        calls = np.full(len(limits), "", dtype=object)
    elif rule is None:
        signed_departure = -np.sign(model.link.gain) * columns["departure"]
        calls = classify_pointwise(signed_departure, surface.pointwise * columns["std_error"])
        calls = restrict_calls(calls, verdict)
    else:
        std_error = 100 * columns["std_error"] / abs(model.scale.span)
        limits = rule.compute_limits(std_error)
        calls = rule.classify_doses(columns["synergy"], std_error)
        calls[columns["extrapolated"]] = "inconclusive"
    items, index = list(columns.items()), list(columns).index("sign_probability")
    return dict([*items[:index], ("call", calls), ("call_limit", limits), *items[index:]])


def _summarise_block(model: Predictor, points: Columns, result: VerdictResult) -> BlockSummary:
    fit, is_combined = model.method_fit, model.groups.combined
    has_reference = "reference" in model.settings.method.defaults
    reference = str(fit.reference or model.settings.reference) if has_reference else ""
    if fit.surface is None:
        return BlockSummary(**result.to_row(), reference=reference)
    synergy, mean = points["synergy"][is_combined], points["departure"][is_combined].mean()
    if model.transform == "identity":
        half_width = (result.synergy_upper - result.synergy) * abs(model.scale.span) / 100
    else:
        mean_factor = model.predict_departure(model.groups.doses).root[is_combined].mean(axis=0)
        half_width = fit.surface.pointwise * abs(model.link.gain) * np.linalg.norm(mean_factor)
    return BlockSummary(
        **result.to_row(),
        reference=reference,
        peak_synergy=float(synergy[np.abs(synergy).argmax()]),
        mean_departure=float(mean),
        mean_lower=float(mean - half_width),
        mean_upper=float(mean + half_width),
    )


def _collect_notes(model: Predictor, points: Columns) -> tuple[str, ...]:
    notes = []
    if omitted_count := len(model.block.response) - int(points["wells"].sum()):
        notes.append(f"{omitted_count} control wells set the scale and are not part of the fit.")
    if model.method_fit.surface and (extrapolated_count := int(points["extrapolated"].sum())):
        notes.append(
            f"The marginal '{model.settings.marginal}' cannot extrapolate, and {extrapolated_count}"
            " combinations lie beyond what the drugs did alone. They are marked as extrapolated."
        )
    return (*notes, *model.method_fit.notes)
