"""A result whose states are not listed, as a file. Its features are code, so they are not saved."""

from typing import Any

from surefoot.core.criterion import Criterion
from surefoot.core.features import Featurizer
from surefoot.core.linear_policy import Estimate, Fit, LinearPolicy
from surefoot.core.types import Array, FilePath
from surefoot.formats.archives import (
    Header,
    read_archive,
    require,
    require_types,
    shaped,
    texts,
    typed,
    write_archive,
)
from surefoot.formats.saved_labels import labels_entry, labels_from

FORMAT_VERSION, KIND = 1, "a result with features"
_PLAIN_FIELDS = {"minimize": bool, "method": str, "iterations": int, "samples": int}


def write(found: Any, path: FilePath) -> None:
    policy, states = found.policy, found.policy.features.states
    arrays = {**policy.fit._asdict(), "returns": found.returns}
    header = {
        "kind": KIND,
        **{
            name: getattr(found, name)
            for name in (*_PLAIN_FIELDS, "criterion", "notes", "rollouts")
        },
        "columns": policy.columns,
        "states": states and labels_entry("states", states, arrays),
        "actions": labels_entry("actions", policy.actions, arrays),
    }
    write_archive(path, FORMAT_VERSION, header, arrays)


def read(path: FilePath, features: Any) -> dict[str, Any]:
    """The result's fields."""

    def build(header: Header, arrays: dict[str, Array]) -> dict[str, Any]:
        states = header["states"] and labels_from("states", header["states"], arrays)
        featurizer = Featurizer(features, states, labels_from("actions", header["actions"], arrays))
        steps, width = shaped(arrays["weights"], "f", None, None).shape
        fit = Fit(
            arrays["weights"],
            arrays["inverses"],
            float(shaped(arrays["beta"], "iuf")),
            shaped(arrays["offsets"], "iuf", steps),
            float(shaped(arrays["unit"], "iuf")),
        )
        require(steps and (not fit.beta or len(shaped(fit.inverses, "f", None, width, width))))
        criterion, columns = typed(Criterion(*header["criterion"])), texts(header["columns"])
        require_types(header, _PLAIN_FIELDS)
        return {
            **{name: header[name] for name in _PLAIN_FIELDS},
            "policy": LinearPolicy(featurizer, fit, criterion.horizon is None, columns),
            "criterion": criterion,
            "notes": texts(header["notes"]),
            "rollouts": typed(Estimate(*header["rollouts"])) if header["rollouts"] else None,
            "returns": arrays.get("returns"),
        }

    return read_archive(path, FORMAT_VERSION, KIND, build)
