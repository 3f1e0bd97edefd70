// The shapes of the API, as internal/frontend/server/openapi.yaml states them.
interface Usage { input: number; cache_read: number; cache_write: number; output: number }
interface ServerInfo { version: string; roots: string[]; dir: string; model: string; modes: string[]; always: boolean; worktrees: boolean; verify: string; checks: boolean }
interface Summary {
  session: string; status: string; title: string; model?: string; dir?: string; parent?: string; fork_of?: string;
  steps: number; cost_usd: number | null; estimated?: boolean; updated: string; seq: number; original?: string;
}
interface Listed extends Summary { group?: string; doing?: string; pending?: Question[]; changes?: number; choices?: number; ports?: { inside: number; outside: number }[] }
interface Attempt {
  number: number; session: string; model: string; status: string; reason?: string; steps: number; cost_usd: number | null;
  changes: number; tests?: string[]; applied: boolean;
}
interface Copy { dir: string; into: string; changes: FileDiff[]; unapplied: number; applied?: string; branch?: string; plan: string }
interface ApplyReport {
  into: string; branch?: string; plan?: string; applied: boolean; changes: FileDiff[]; conflicts: PlanItem[]; left?: PlanItem[];
  installed?: string[]; refs?: string[];
}
interface Standing {
  session: string; status: string; reason: string; pending: Question[]; queued: number; seq: number;
  queue: { seq: number; as: string; text: string }[]; dir?: string; parent?: string; model?: string; mode?: string; plan?: number;
  original?: string; verify?: string; attempts?: Attempt[]; attempt?: number; alone?: boolean;
}
type Args = Record<string, unknown>;
interface Decision { verdict?: string; reason?: string; rule?: string; source?: string }
interface Question extends Decision {
  id: string; tool: string; args: Args; save?: string[]; outside?: boolean; preview?: string;
  question?: string; choices?: string[]; subagent?: string;
}
interface Answer { id: string; allow: boolean; always?: boolean; text?: string }
interface Part { kind: string; text?: string; media_type?: string; data?: string; call?: { id: string; name: string; args: Args } }
interface LogEvent { seq: number; time: string; type: string; origin: string; data: any }
interface Delta { text?: string; reasoning?: string; calling?: string; call?: string; output?: string }
interface Plan {
  id: string; point: string; files: boolean; conversation: boolean; changes: PlanItem[] | null; kept: PlanItem[] | null; gaps?: string[];
  messages?: { text: string; attachments?: Part[]; pasted?: number[][]; queued?: boolean }[];
}
interface FileDiff { path: string; status: string; diff?: string; ignored?: boolean; merged?: boolean }
interface Problem { code?: string; error?: string; plan?: Plan; report?: ApplyReport }
interface Update { session: string; event?: LogEvent; delta?: Delta; so_far?: boolean; problem?: Problem }
interface Attachment { name: string; data: string }
interface Message { text: string; attachments: Attachment[]; as?: string; pasted: number[][] }
interface PlanItem { path: string; action?: string; reason?: string }
type Child = Node | string | number | false | null | undefined;
type Children = Child | Child[];
type Props = Record<string, string | number | boolean | undefined | ((event: any) => unknown)>;
