"""The limits on what a provider (docs/providers.md) or a fetched page (running.md) sends."""

import itertools
import json

from limits import KIB, MIB, Limit, each_side_of, padded
from testkit.script import Call
from testkit.server import Response, Server


def event(delta, finish=None):
    choice = {"index": 0, "delta": delta, "finish_reason": finish}
    return f"data: {json.dumps({'choices': [choice]})}\n\n"


def answered(world, response, *flags):
    """Runs a turn with a model that gives this response to every request."""
    return world.run(*flags, "go", script=itertools.repeat(response))


def replied(world, events):
    body = "".join(events) + event({}, "stop") + "data: [DONE]\n\n"
    response = Response(200, body.encode(), {"Content-Type": "text/event-stream"})
    run = answered(world, response, "--quiet")
    return f"status {run.status}\n{run.err}"


def one_event(world, size):
    return replied(world, [event({"content": "x" * size})])


def one_reply(world, size):
    sizes = [MIB] * (size // MIB) + [size % MIB]
    return replied(world, [event({"content": "x" * length}) for length in sizes])


def error_shown(world, length):
    body = json.dumps({"error": {"message": padded("", length, "<end>")}})
    return answered(world, Response(400, body.encode())).exited(3).err


def fetched(world, answer):
    with Server(answer) as site:
        call = Call("webfetch", {"url": f"{site.url}/0"})
        return world.run("--yes", "go", script=[call]).ok().results[0]


def page(world, size):
    response = Response(200, padded("Hello ", size).encode(), {"Content-Type": "text/plain"})
    return fetched(world, lambda _: response)


def redirects(world, count):
    def answer(request):
        hops = int(request.path[1:])
        if hops < count:
            return Response(302, headers={"Location": f"/{hops + 1}"})
        return Response(200, b"Hello")

    return fetched(world, answer)


LIMITS = [
    # An event's size includes its JSON.
    Limit(one_event, 8 * MIB - KIB, "status 0", "8 MiB for one event", step=KIB),
    Limit(one_reply, 16 * MIB, "status 0", "16 MiB or 4096 parts"),
    Limit(error_shown, 600, "<end>", "…"),
    Limit(page, 5 * MIB, "Hello", "its limit of 5 MiB", is_cut=True),
    Limit(redirects, 5, "Hello", "redirects more than 5 times"),
]


@each_side_of(LIMITS)
def test_limit(world, limit, is_over):
    limit.check(world, is_over)
