// The shapes of the API, as internal/frontend/server/openapi.yaml states them.
interface Usage { input: number; cache_read: number; cache_write: number; output: number }
interface ServerInfo { version: string; roots: string[]; dir: string; model: string; modes: string[]; always: boolean }
interface Summary {
  session: string; status: string; title: string; model?: string; dir?: string; parent?: string;
  steps: number; cost_usd: number | null; estimated?: boolean; updated: string;
}
interface Standing {
  session: string; status: string; reason: string; pending: Question[]; queued: number; seq: number;
  dir?: string; parent?: string; model?: string;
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
interface Plan { point: string; changes: PlanItem[] | null; kept: PlanItem[] | null }
interface PlanItem { path: string; action?: string; reason?: string }
type Child = Node | string | number | false | null | undefined;
type Children = Child | Child[];
type Props = Record<string, string | number | boolean | undefined | ((event: any) => unknown)>;
