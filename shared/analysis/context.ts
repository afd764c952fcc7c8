import type { Baseline } from "../baseline/model/baseline.ts";
import type { Resource } from "../model/resource.ts";
import type { Place } from "../util/errors.ts";
import type { AddressBook } from "./addresses/address-book.ts";
import type { EstateIndex } from "./estate-index.ts";
import type { FirewallContext, MatchedEstate } from "./match-estate.ts";

/** Everything that a check may look at. */
export interface CheckContext extends MatchedEstate {
  readonly mode: "scan" | "lint";
  readonly baseline: Baseline;
  readonly addresses: AddressBook;
  readonly estate: EstateIndex;
  readonly now: string;
}

/** What a finding is about: a firewall, or another resource with the place where code declares it. */
export type CheckedResource = FirewallContext | (Resource & { readonly place?: Place });
