"""Scoring a model on labelled images."""

from typing import Any

from ._library import FilePath, Handle, call, call_until_interrupted, ffi, from_path, lib, to_str
from ._records import Record, record_of


def by_name(values: list[Any], namer: Any) -> Record:
    return Record({to_str(namer(number)): value for number, value in enumerate(values)})


def score(model: Handle, info: Record, data: FilePath, options: dict[str, Any]) -> Record:
    def scores_from(function: Any, kind: str) -> Record:
        stop, scores, folder = Handle("ws_stop", lib.ws_stop_create), ffi.new(f"{kind} *"), from_path(data)
        chosen = ffi.new("ws_eval_options *", {"stop": stop.pointer, **options})
        call_until_interrupted(
            lambda: call(function, model.pointer, folder, chosen, scores),
            lambda: lib.ws_stop_request(stop.pointer),
        )
        return record_of(scores[0])

    if info.task == "segment":
        scores = scores_from(lib.ws_evaluate_masks, "ws_scores")
        for key in "iou", "true_plants", "hit_plants", "unsure":
            scores[key] = by_name(scores[key], lib.ws_class_name)
        scores["weeds_by_size"] = scores.pop("weeds")
    elif info.task == "detect":
        scores = scores_from(lib.ws_evaluate_boxes, "ws_detect_scores")
        scores["species"] = [Record(**a, **b) for a, b in zip(info.species, scores.species, strict=False)]
        scores.update(by_name(scores.pop("roles"), lib.ws_role_name))
    else:
        scores = scores_from(lib.ws_evaluate_weights, "ws_weighing_scores")
        scores["not_weighed"] = by_name(scores.not_weighed, lib.ws_weigh_outcome_name)
        del scores.not_weighed["weighed"]
        scores = Record(**scores.pop("weighed"), **scores)
    return scores
