// Divides the packets of a leg among the routes of a table.
import { Ranges } from "../../packets/ranges.ts";
import type { HopDevice } from "../hop-filter.ts";
import { type AnyRoute, type AnyTable, splitByRoute } from "../routes.ts";
import { type Leg, type Step, unknownAt } from "./next-hop.ts";

/** Otherwise a question about all private addresses would visit every spoke of a hub, from every spoke. */
const MAX_FOLLOWED = 16;

/** `leadsAway` tells the routes to other networks. Where a range of outside addresses takes many, they stay unknown. */
export function followRoutes<R extends AnyRoute & { readonly destination: string }>(
  { to, addresses, reply }: Pick<Leg, "to" | "addresses" | "reply">,
  table: AnyTable<R>,
  hop: HopDevice,
  leadsAway: (route: R) => boolean,
  follow: (route: R | undefined, addresses: Ranges) => readonly Step[],
): Step[] {
  const parts = splitByRoute(table, addresses);
  const away = parts.filter(({ route }) => route && leadsAway(route) && !route.destination.endsWith("/0"));
  const skipped = new Set(!to.map && away.length > MAX_FOLLOWED ? away : []);
  const steps = parts
    .filter((part) => !skipped.has(part))
    .flatMap((part) =>
      follow(part.route, part.addresses).map((step) => ({ ...step, addresses: step.addresses ?? part.addresses })),
    );
  if (skipped.size === 0) return steps;
  const detail = `the addresses take ${skipped.size} routes to other networks: ask about fewer`;
  return [
    ...steps,
    { ...unknownAt({ reply }, hop, detail), addresses: Ranges.union(away.map((part) => part.addresses)) },
  ];
}
