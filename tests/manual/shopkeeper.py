"""What a model answers to do the example shop's jobs right, so that every example can succeed."""

import json
import re

from testkit.model import text_of, texts_of
from testkit.script import Call, Say
from testkit.world import SHOP

DONE = "Hecho, sin novedad."
JAVA = "src/main/java/com/example/tienda"
SKILLS = SHOP / ".opencode/skills"
FAULTS = {"PedidoDto.java": [10], "FacturaDto.java": [8, 10]}
DRAFT = {
    "triggers": [
        {"query": "escribe el repositorio de Pedido", "should_trigger": True},
        {"query": "sube el repositorio a GitHub", "should_trigger": False},
    ],
    "evals": [
        {
            "prompt": "busca los clientes por correo",
            "expected_output": "Un método en ClienteRepository.",
            "assertions": ["Dice lo que ha hecho"],
        }
    ],
}
# The skill that each request of the shop's trigger suites needs, if it needs one.
NEEDS = {
    case["query"]: suite.parents[1].name
    for suite in SKILLS.glob("*/evals/triggers.json")
    for case in json.loads(suite.read_text())["triggers"]
    if case["should_trigger"]
}


def answer(messages):
    """The next step. It depends only on the messages, so conversations may overlap."""
    system = text_of(messages[0])
    asked = max(index for index, message in enumerate(messages) if message["role"] == "user")
    request = text_of(messages[asked])
    if "You draft evals" in system:
        return Say(json.dumps(DRAFT))
    if "You grade the work" in system:
        return Say(json.dumps({"evidence": DONE, "reason": "Lo dice.", "passed": True}))
    if "Revisas los DTO" in system:
        return Say(review(request))
    if "Revisas los tests" in system:
        return Say("PASS")
    steps = [*work(request, has_skills="controladores-rest" in system), Say(DONE)]
    calls_made = len(texts_of(messages[asked:], "tool"))
    return steps[calls_made]


def review(request):
    for name, lines in FAULTS.items():
        if path := re.search(rf"src/\S*{name}", request):
            return "\n".join(
                ["FAIL", *(f"{path[0]}:{line}-{line}:expone de más" for line in lines)]
            )
    return "PASS"


def work(request, has_skills):
    for query, skill in NEEDS.items():
        if has_skills and query in request:
            yield Call("skill", {"name": skill})
    if entity := re.search(r"crea el controlador de (\w+)", request):
        name = entity[1]
        package = entity[1].lower()
        source = (SKILLS / "controladores-rest/plantilla.java.txt").read_text()
        words = {"Entidad": name, "entidad": package, "entidades": f"{package}s"}
        for blank, word in words.items():
            source = source.replace(f"{{{blank}}}", word)
        yield Call("write", {"path": f"{JAVA}/{package}/{name}Controller.java", "content": source})
    elif "arregla" in request:
        path = f"{JAVA}/cliente/ClienteDto.java"
        yield Call(
            "edit", {"path": path, "old": "public record", "new": "/** Ya. */ public record"}
        )
    elif "añade los tests" in request or "clase: ClienteService" in request:
        path = "src/test/java/com/example/tienda/cliente/ClienteServiceTest.java"
        yield Call("write", {"path": path, "content": "class ClienteServiceTest {}\n"})
