"""A fitted signatures model and everything that is read from it."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from taxodyn.errors import InputError
from taxodyn.mcmc.fit import Fit
from taxodyn.signatures import consensus, fitted
from taxodyn.signatures.empirical import subject_blocks
from taxodyn.signatures.enrichment import enrichment_table
from taxodyn.signatures.findings import findings
from taxodyn.signatures.groups import Grouping, group_table
from taxodyn.signatures.pooling import taxon_table
from taxodyn.signatures.responses import LN2, interval, response_table
from taxodyn.signatures.scores import SCORE_NAMES, WHOLE_STUDY
from taxodyn.signatures.timeline import Timeline
from taxodyn.study.wording import no_such

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

_CURVE_DRAWS = 400
_LABEL_DRAWS = 1000
_HALF_LIFE_BINS = 20


class SignaturesFit(Fit):
    """The result of `taxodyn.fit_signatures`. Each table is computed from the draws when first asked for.

    Changes are log2, times are in the study's unit, and intervals are central 95%.

    Examples
    --------
    >>> fit = taxodyn.fit_signatures(study, seed=1)            # doctest: +SKIP
    >>> fit.responses.query("p_lasting >= 0.95")               # doctest: +SKIP
    >>> fit.curve("D", "Unc06fbf", times=[60, 70, 80])         # doctest: +SKIP
    >>> fit.compare_groups("vendor", unit="cage")              # doctest: +SKIP
    """

    kind = "signatures"

    @property
    def published(self) -> bool:
        """Whether this is the published model."""
        return bool(self.settings["published"])

    @property
    def statement(self) -> str:
        """The likelihood and priors, as they were when the fit was made."""
        return str(self.settings["statement"])

    @property
    def scale(self) -> str:
        """What a change is a change in."""
        if self.study.load is not None:
            return "Changes are in absolute abundance: each taxon's share of the reads times the total load."
        return (
            "Changes are in relative abundance: when one taxon blooms, the shares of the others fall even if "
            "their numbers do not."
        )

    @cached_property
    def timeline(self) -> Timeline:
        """Each subject's events, and what its samples can reveal of them."""
        return Timeline.of(self.study, self.published, self.settings.get("relaxation_bounds"))

    @cached_property
    def series_names(self) -> pd.DataFrame:
        """The ``subject`` and ``taxon`` of each series, in the posterior's order."""
        return pd.DataFrame(
            {name: self.constants[f"series_{name}"].to_numpy() for name in ("subject", "taxon")}
        )

    @cached_property
    def series_subject(self) -> np.ndarray:
        """For each series, the index of its subject in the timeline."""
        return pd.Index(self.timeline.subjects).get_indexer(self.series_names["subject"])

    def thinned(self, name: str) -> np.ndarray:
        """At most 400 evenly spaced draws of a variable, the chains joined along the first axis."""
        if name not in self._thinned:
            draws = self._spaced(name, _CURVE_DRAWS)
            self._thinned[name] = draws.reshape(-1, *draws.shape[2:])
        return self._thinned[name]

    @cached_property
    def _thinned(self) -> dict[str, np.ndarray]:
        return {}

    def _spaced(self, name: str, most: int) -> np.ndarray:
        step = -(-self.posterior.sizes["draw"] // max(most // self.posterior.sizes["chain"], 2))
        return self.posterior[name].isel(draw=slice(None, None, step)).to_numpy()

    @cached_property
    def _chain_labels(self) -> np.ndarray:
        return self._spaced("signature", _LABEL_DRAWS)

    @property
    def _labels(self) -> np.ndarray:
        return self._chain_labels.reshape(-1, len(self.series_names))

    @cached_property
    def indexed_responses(self) -> pd.DataFrame:
        """`responses`, indexed by position along the posterior's ``series`` and ``slot``."""
        return response_table(self)

    @cached_property
    def responses(self) -> pd.DataFrame:
        """For each series and event: the hit, the lasting change, the half-life of recovery and the lag."""
        return self.indexed_responses.reset_index(drop=True)

    @cached_property
    def series(self) -> pd.DataFrame:
        """For each series: its consensus signature, how firmly it belongs, its abundance and noise."""
        signature = consensus.consensus(self._labels)
        share, reads = np.empty((2, len(signature)))
        for _, rows, samples, counts in subject_blocks(self.study, self.series_names, self.timeline):
            share[rows] = (counts / self.study.library_size[samples]).mean(axis=1)
            reads[rows] = np.median(counts, axis=1)
        return self.series_names.assign(
            signature=signature,
            p_signature=consensus.membership(self._labels, signature),
            mean_share=share,
            median_reads=reads,
            dispersion=interval(self.thinned("dispersion"))[0],
            log2_drift_sd=interval(self.thinned("drift_sd"))[0] / LN2,
        )

    @cached_property
    def scores(self) -> pd.DataFrame:
        """The signature-diversity scores of each subject, and of the whole study as subject ``all``."""
        scopes = [*self.timeline.subjects, WHOLE_STUDY]
        rows = []
        for name in SCORE_NAMES:
            draws = self.posterior[f"score_{name}"].stack(pooled=("chain", "draw")).transpose("pooled", ...)
            ends = interval(draws.to_numpy()).reshape(3, -1)
            shown = [-1] if name == "sd3" else [*np.unique(self.series_subject), -1]
            rows += [(name, scopes[scope], *ends[:, scope]) for scope in shown]
        return pd.DataFrame(rows, columns=["score", "subject", "median", "lower", "upper"])

    @cached_property
    def taxa(self) -> pd.DataFrame:
        """Each taxon's response pooled over the subjects that carried it, and how many of them agree."""
        return self.pool_taxa(self.settings.get("unit"))

    def pool_taxa(self, unit: str | None = None) -> pd.DataFrame:
        """`taxa`, with the values of a sample column, such as the cage, as the units of evidence."""
        return taxon_table(self, Grouping.of(self.study, unit=unit).unit_of_subject)

    @cached_property
    def groups(self) -> pd.DataFrame | None:
        """The comparison that was asked for with ``group``, if any."""
        group = self.settings.get("group")
        return None if group is None else self.compare_groups(group, self.settings.get("unit"))

    def compare_groups(self, group: str, unit: str | None = None) -> pd.DataFrame:
        """Compare groups of subjects on each taxon's hit, lasting change and half-life. Nothing is refitted.

        Parameters
        ----------
        group
            A sample column with one label for each subject.
        unit
            A sample column, such as the cage, whose subjects count as one piece of evidence.
        """
        return group_table(self, Grouping.of(self.study, group, unit))

    @cached_property
    def signatures(self) -> pd.DataFrame:
        """Each consensus signature's response to each event, and its commonest members."""
        return fitted.signature_table(self)

    def signature_curves(self, subject: str | None = None, times: ArrayLike | None = None) -> pd.DataFrame:
        """Each consensus signature's log2 change over time, in a band that holds 95% of its members.

        Parameters
        ----------
        subject
            Whose events to draw the curves on. By default, for each signature, a subject that carries it.
        times
            Default: a grid over that subject's samples.
        """
        return fitted.signature_curves(self, None if subject is None else self.subject_index(subject), times)

    def curve(self, subject: str, taxon: str, times: ArrayLike | None = None) -> pd.DataFrame:
        """One series' fitted curve at any times, with its 95% band.

        ``log2_change`` is from the series' own baseline. ``abundance`` is a share of the reads or, with
        loads, in the load's unit. The ``wander`` band adds the series' trend and its day-to-day drift, but
        not counting noise.
        """
        return fitted.series_curve(self, self._series(subject, taxon), times)

    def observed(self, subject: str, taxon: str) -> pd.DataFrame:
        """One series' samples in time order, with ``abundance`` on the scale of `curve`."""
        names = self.series_names.iloc[[self._series(subject, taxon)]]
        _, _, samples, (reads,) = next(subject_blocks(self.study, names, self.timeline))
        assert self.study.times is not None
        table = {
            "sample": self.study.samples.index[samples],
            "time": self.study.times[samples],
            "reads": reads,
        }
        return pd.DataFrame(table | {"abundance": reads * fitted.abundance_scale(self)[samples]})

    def coassignment(self) -> pd.DataFrame:
        """The probability that two series share a signature: a square table, four bytes a cell."""
        names = pd.MultiIndex.from_frame(self.series_names)
        return pd.DataFrame(consensus.coassignment(self._labels), names, names, copy=False)

    @cached_property
    def agreement(self) -> pd.DataFrame:
        """Normalised mutual information and adjusted Rand index, of draws and of chains' groupings."""
        return consensus.agreement(self._chain_labels)

    @cached_property
    def relaxation(self) -> pd.DataFrame:
        """For each subject and event, a histogram of the known half-lives; density is per doubling."""
        edges = np.geomspace(*self.timeline.relaxation_bounds, _HALF_LIFE_BINS + 1) * LN2
        known = self.responses.dropna(subset="half_life")
        rows = []
        for key, half_life in known.groupby(["subject", "event", "occurrence"])["half_life"]:
            found = np.histogram(half_life.clip(edges[0], edges[-1]), edges)[0]
            density = found / found.sum() / np.diff(np.log2(edges))
            rows += [(*key, *row) for row in zip(edges[:-1], edges[1:], found, density, strict=True)]
        columns = ["subject", "event", "occurrence", "half_life_from", "half_life_to", "series", "density"]
        return pd.DataFrame(rows, columns=columns)

    @cached_property
    def enrichment(self) -> pd.DataFrame:
        """Lineages that are over-represented in a consensus signature. Empty without a taxonomy."""
        return enrichment_table(self.series, self.study.taxonomy, by_series=self.published)

    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table that `save` writes, by file stem."""
        signature = self.series["signature"].to_numpy()
        tables = {
            "responses": self.responses,
            "series": self.series,
            "taxa": self.taxa,
            "scores": self.scores,
            "signatures": self.signatures,
            "signature_curves": self.signature_curves(),
            "coassignment": consensus.signature_coassignment(self._labels, signature),
            "relaxation": self.relaxation,
            "agreement": self.agreement,
            "enrichment": None if self.study.taxonomy is None else self.enrichment,
            "groups": self.groups,
        }
        return {stem: table for stem, table in tables.items() if table is not None}

    def findings(self) -> list[str]:
        """The main results in plain sentences."""
        return findings(self)

    def subject_index(self, subject: object) -> int:
        """A subject's position in the timeline."""
        if str(subject) not in self.timeline.subjects:
            raise InputError(f"In this fit {no_such('subject', str(subject), self.timeline.subjects)}")
        return int(np.searchsorted(self.timeline.subjects, str(subject)))

    def _series(self, subject: str, taxon: str) -> int:
        own = self.series_names["taxon"][self.series_subject == self.subject_index(subject)]
        if not (found := own == str(taxon)).any():
            raise InputError(f"Among the series kept for {subject}, {no_such('taxon', str(taxon), own)}")
        return int(found.idxmax())
