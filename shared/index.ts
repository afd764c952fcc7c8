// What `import type { Report } from "driftwall"` gives.
export type * from "./model/report.ts";
