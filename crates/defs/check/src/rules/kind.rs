//! Files of the wrong kind: knowledge shut in an agent, and a noisy job run as a skill.

use crate::definition::Definition;
use crate::finding::Flag;
use crate::language::fold;
use crate::pattern::pattern;

pattern!(
    /// A sign that something is given, done or handed back.
    TASK = r"(?m)^(?:#+|\*\*|<)[^\n]{0,30}\b(?:inputs?|process|steps?|workflow|procedure"
    r"|outputs?|tasks?|approach|mission|deliverables?|responsibilities"
    r"|entradas?|proceso|pasos?|procedimiento|salidas?|tareas?|resultado|respuesta)\b"
    r"|\b(?:your (?:\w+ )?(?:task|job|goal|mission|role)|when (?:invoked|called|asked)"
    r"|you (?:will|receive|are given)|given an?|report|respond|reply|answer|summari[sz]e"
    r"|the (?:user|caller)"
    r"|tu (?:tarea|trabajo|objetivo|mision)|recibes|recibiras|te (?:pasan|dan|piden|pidan)"
    r"|informa|informe|responde|contesta|resume|el usuario)\b"
    r"|(?:^|\. |^\s*(?:[-*]|\d+[.)]) |\byou )(?:read|run|review|analy[sz]e|search|find|inspect"
    r"|investigate|generate|fix|check|audit|identify|translate|explore"
    r"|(?:lee|ejecuta|revisa|analiza|busca|investiga|genera|corrige|comprueba|audita|identifica"
    r"|traduce|explora)s?)\b"
);

pattern!(
    /// A word that makes a sentence a rule.
    RULE = r"\b(?:always|never|must|should|prefer|avoid|do not|don't|use|uses|every|each|all|no"
    r"|extends?"
    r"|siempre|nunca|jamas|deben?|prefiere|evita|usa|usan|utiliza|cada|tod[oa]s?|nada de|sin"
    r"|llevan?|extienden?|son|van)\b"
);

pattern!(
    ABOUT_RULES = r"\b(?:rules|conventions|guidelines|standards|practices|reglas|normas"
    r"|convenciones|practicas)\b"
);

pattern!(
    /// An order to repeat something until it passes.
    UNTIL = r"\buntil (?:\w+ ){0,4}(?:pass(?:es)?|passing|green|succeeds?|compiles?|builds)\b"
    r"|\bhasta que (?:\w+ ){0,4}(?:pasen?|verdes?|compilen?|funcionen?|falle ninguno)\b"
);

pattern!(RUNS = r"\b(?:run|runs|rerun|re-run|execute|executes|ejecut\w+|lanz\w+|corre\w*)\b");
pattern!(
    /// Tests, builds and the programs that run them.
    BUILDS = r"\b(?:tests?|build|suite|lint\w*|pruebas?|compila\w*"
    r"|mvnw?|maven|gradlew?|cargo|npm|pnpm|yarn|pytest|tox|mypy|tsc|jest|vitest|dotnet|bazel"
    r"|ctest)\b|`make\b"
);

pattern!(
    /// A sign that a job needs the person, or is handed over already.
    NOT_CLOSED = r"\b(?:ask (?:the )?user|ask for|confirm|approval|subagents?|sub-agents?"
    r"|delegate|tdd|test-driven"
    r"|pregunta|confirma|aprobacion|subagentes?|delega)\b"
);

/// A longer skill is mostly knowledge, in which a loop is one remark among many.
const JOB_WORDS: usize = 350;

/// Flags an agent that holds rules and no task, and returns whether it did.
pub(super) fn check_agent(file: &Definition, flags: &mut Vec<Flag>) -> bool {
    let prose = file.prose();
    if file.fields.any(&["inputs", "output", "output-schema"]).is_some() || TASK.is_match(prose) {
        return false;
    }
    let lines = prose.lines().filter(|line| !line.starts_with('#'));
    let sentences = lines.flat_map(|line| line.split(". "));
    let statements: Vec<_> = sentences.filter(|sentence| sentence.trim().contains(' ')).collect();
    let rules = statements.iter().filter(|statement| RULE.is_match(statement)).count();
    let says_so = ABOUT_RULES.is_match(&fold(&file.description)) || ABOUT_RULES.is_match(prose);
    let is_rules = (rules >= 2 && 2 * rules >= statements.len())
        || (says_so && rules >= 1 && 4 * rules >= statements.len());
    if is_rules {
        let message = format!(
            "this agent holds rules and no task, so what it knows ends with it and never reaches \
             the agent that writes the code; make it a skill with `gremio convert {}`",
            file.name
        );
        flags.push(Flag::new("agent-should-be-skill", file.head(), message));
    }
    is_rules
}

/// Flags a skill that is a closed job, which runs something until it passes.
pub(super) fn check_skill(file: &Definition, flags: &mut Vec<Flag>) {
    let is_forked =
        file.fields.any(&["agent", "subtask"]).is_some() || file.fields.says("context", "fork");
    let description = fold(&file.description);
    let is_short = file.prompt().split_whitespace().nth(JOB_WORDS).is_none();
    if is_forked || !(is_short || UNTIL.is_match(&description)) {
        return;
    }
    let text =
        format!("{description} {}", file.prose().split_whitespace().collect::<Vec<_>>().join(" "));
    if [&UNTIL, &RUNS, &BUILDS].iter().all(|sign| sign.is_match(&text))
        && !NOT_CLOSED.is_match(&text)
    {
        let message = format!(
            "this skill is a closed job that runs until it passes, so every attempt fills the \
             thread; make it an agent with `gremio convert {}`",
            file.name
        );
        flags.push(Flag::new("skill-should-be-agent", file.head(), message));
    }
}
