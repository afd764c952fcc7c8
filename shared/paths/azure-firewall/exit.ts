// The public addresses with which a packet leaves an Azure Firewall.
import type { Hop } from "../../model/report.ts";
import { toAddresses } from "../../packets/address.ts";
import { Ranges } from "../../packets/ranges.ts";
import { present } from "../../util/collections.ts";
import { listOf } from "../../util/words.ts";
import type { Endpoint } from "../endpoint.ts";
import { hopAt } from "../hop-filter.ts";

/** A connection may get any of them. `addresses` is undefined where one is not known. */
export function firewallExit(sender: Endpoint): { hop: Hop; addresses?: Ranges } {
  const firewall = sender.map?.scope.topology.azureFirewalls?.firewalls.find(({ id }) => id === sender.id);
  const held = (firewall?.frontends ?? []).map(({ address }) => address);
  if (held.length === 0) return { hop: hopAt(sender, "unknown", "it has no public address to send from") };
  if (held.includes(undefined)) return { hop: hopAt(sender, "passes", "it sends from a public IP that was not read") };
  const addresses = Ranges.union(present(held));
  return { hop: hopAt(sender, "passes", `it sends from ${listOf(toAddresses(addresses))}`), addresses };
}
