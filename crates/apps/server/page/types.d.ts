// The shapes that the server sends. Its OpenAPI description is the reference.

type Role = "owner" | "member" | "viewer";
type Person = { name: string; role: Role };
type Author = { kind: "person" | "agent" | "gremio"; name: string };
type Usage = { input: number; output: number; cached: number; cost: number | null };
type Change = { path: string; is_new: boolean; patch: string | null };
type Finding = { file: string; start: number; end: number; description: string };
type Answer = "allow" | "always" | "refuse";

type Bodies = {
  created: { title: string };
  forked: { from: string };
  renamed: { title: string };
  joined: Person;
  left: { name: string };
  agent_joined: { name: string; description: string };
  agent_left: { name: string };
  message: {
    text: string;
    html: string;
    id: string | null;
    mentions: string[];
    is_aside: boolean;
    verdict: "PASS" | "FAIL" | null;
    findings: Finding[];
  };
  attached: Attachment;
  detached: { kind: string; name: string };
  turn_started: { for: string };
  turn_ended: { status: "done" | "failed" | "interrupted"; error: string | null; usage: Usage };
  tool_started: { call: string; tool: string; summary: string; subagent: string | null };
  tool_finished: { call: string; tool: string; output: string; is_error: boolean; change: Change | null };
  skill_loaded: { name: string };
  approval_asked: {
    approval: string;
    tool: string;
    summary: string;
    reason: string;
    change: Change | null;
    grants: string[];
    for: string;
  };
  approval_answered: { approval: string; answer: Answer; reason: string | null };
  watched: { device: string; pattern: string; agent: string; ask: string };
  unwatched: { watch: number; device: string };
  stopped: { agent: string };
  notice: { text: string };
};
type Logged<T extends keyof Bodies> = { seq: number; at: string; by: Author; type: T } & Bodies[T];
type RoomEvent = { [T in keyof Bodies]: Logged<T> }[keyof Bodies];

type Mention = { type: "mention"; room: string; title: string; seq: number; by: Author; text: string };
type Series = { name: string; values: number[] };
type Glance = {
  type: "device";
  name: string;
  kind: string;
  problem: string | null;
  lines: number;
  dropped: number;
  rate: number;
  tail: string[];
  series: Series[];
};
type Signal =
  | { type: "delta"; agent: string; text: string; reset: boolean; after: number }
  | { type: "presence"; people: string[] }
  | { type: "activity"; room: string }
  | Glance
  | Mention
  | { type: "bye" };

type Member = Person & { is_present: boolean; usage: Usage };
type Agent = {
  name: string;
  description: string;
  brought_by: string;
  model: string | null;
  is_working: boolean;
  tokens: number;
  window: number | null;
};
type Attachment = { kind: string; name: string; attached_by: string; shape: string | null; tokens: number };
type Watch = Bodies["watched"] & { seq: number; by: string; wakes: number; cost: number; is_awake: boolean };
type Room = {
  id: string;
  title: string;
  seq: number;
  role: Role;
  read: number;
  people: Member[];
  agents: Agent[];
  attachments: Attachment[];
  watches: Watch[];
  approvals: Logged<"approval_asked">[];
  usage: Record<string, Usage>;
};
type RoomLine = { id: string; title: string; role: Role; updated: string; unread: number; mentions: number };
type Found = { room: string; title: string; is_read: boolean; event: RoomEvent };

type MenuEntry = {
  name: string;
  completion: string;
  kind: string;
  scope: string | null;
  hint: string | null;
  about: string;
  tokens: number | null;
  is_here: boolean;
};
type Ledger = {
  agent: string;
  window: number | null;
  total: number;
  segments: { kind: string; name: string; tokens: number }[];
};
type Offer = { people: string[]; agents: string[] };
type Receipt = {
  seq: number | null;
  notices: string[];
  context?: { agents: Ledger[] };
  room?: string;
  download?: string;
  left?: boolean;
};

type Shelved = {
  kind: string;
  name: string;
  description: string;
  scope: string;
  is_shadowed: boolean;
  is_added: boolean;
  version: string | null;
  skills: string[];
  equipped: string[];
};
type Shelf = { items: Shelved[]; marketplaces: string[]; problems: string[] };
type Written = { html: string; tokens: number; text: string | null };
type Power = { kind: string; path: string; what: string };
type Review = {
  description: string;
  version: string | null;
  license: string | null;
  author: string | null;
  files: string[];
  bytes: number;
  tokens: { listed: number; loaded: number };
  findings: { path: string; line: number; severity: "error" | "warning"; message: string }[];
  claims: { suite: string | null; variant: string; model: string | null; date: string | null; pass_rate: number; runs: number | null }[];
  powers: Power[];
  outside: { path: string; line: number; needs: string }[];
  needs: string[];
  carries: string[];
};
type Preview = {
  changes: {
    kind: string;
    name: string;
    outcome: string;
    version: string | null;
    review: Review | null;
    new_powers: Power[];
    diff: string | null;
  }[];
  refused: string[];
  warnings: string[];
};
