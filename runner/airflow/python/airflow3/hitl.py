"""Turns the requests of Airflow's human-in-the-loop operators into approvals, and the answers into their trigger's events.

The operator's own code runs before and after the wait, so templates, notifiers and subclasses work. Its trigger never runs.
"""

from __future__ import annotations

from typing import Any

from ..channel import Json
from ..features import derives_from
from ..history import moment
from . import deserialize, serialize

TRIGGER = "airflow.providers.standard.triggers.hitl.HITLTrigger"
OPTIONS = "_options"  # the param that holds the choice. Airflow keeps this name from an operator's own params.
APPROVE, REJECT = "Approve", "Reject"


def question(task: Any, request: Any, deferral: Json) -> Json:
    """Returns the api.Approval of a request."""
    params = {name: param_of(value) for name, value in (request.params or {}).items()}
    if not derives_from(task, "ApprovalOperator") and (len(request.options) > 1 or request.multiple):
        params[OPTIONS] = choice(request)
    until = deserialize(deferral["trigger_kwargs"]).get("timeout_datetime")
    return {
        "message": "\n\n".join(text for text in (request.subject, request.body) if text),
        "params": params,
        "assignees": sorted({name for user in request.assigned_users or [] for name in (user.id, user.name)}),
        "until": until and until.isoformat(),
    }


def param_of(written: Any) -> Json:
    """Before Airflow 3.1.3 a request has only the values."""
    if not isinstance(written, dict) or not {"value", "schema", "description"} <= written.keys():
        return {"default": written}
    description = {"description": written["description"]} if written["description"] else {}
    return {"default": written["value"], **description, **(written["schema"] or {})}


def choice(request: Any) -> Json:
    one = {"type": "string", "enum": list(request.options)}
    if request.multiple:
        hint = f"A list of any of: {', '.join(request.options)}"
        return {"title": "Options", "description": hint, "type": "array", "items": one, "minItems": 1, "default": request.defaults or None}
    return {"title": "Option", **one, "default": request.defaults[0] if request.defaults else None}


def event(task: Any, resume: Json) -> Json:
    """Returns what triggers.wait would, for the answer that the server has added to a try's state. Without one, it has timed out."""
    deferral, answer = resume["deferral"], resume.get("answer")
    asked = deserialize(deferral["trigger_kwargs"])
    defaults = {name: param_of(value)["default"] for name, value in asked["params"].items()}
    if answer is not None:
        values = resume["values"]
        payload = {
            "chosen_options": chosen(task, answer, values.get(OPTIONS, asked["options"][0])),
            "params_input": {name: values.get(name, value) for name, value in defaults.items()} if answer["approved"] else {},
            "responded_by_user": {"id": answer["by"], "name": answer["by"]},
            "responded_at": moment(answer["at"]),
            "timedout": False,
        }
    elif asked["defaults"] is not None:
        payload = {
            "chosen_options": asked["defaults"],
            "params_input": defaults,
            "responded_by_user": None,
            "responded_at": asked["timeout_datetime"],
            "timedout": True,
        }
    else:
        payload = {"error": "no one answered before its execution_timeout", "error_type": "timeout"}
    return {"method": deferral["method"], "kwargs": serialize({**deserialize(deferral["kwargs"]), "event": payload})}


def chosen(task: Any, answer: Json, options: str | list[str]) -> list[str]:
    if derives_from(task, "ApprovalOperator"):
        return [APPROVE if answer["approved"] else REJECT]
    return options if isinstance(options, list) else [options]


def rejection(task: Any, resume: Json) -> str | None:
    """Returns the error of a task that a rejection fails. An ApprovalOperator decides for itself what one means."""
    answer = resume.get("answer")
    if answer is None or answer["approved"] or derives_from(task, "ApprovalOperator"):
        return None
    return ": ".join(text for text in (f"rejected by {answer['by']}", answer.get("reason")) if text)
