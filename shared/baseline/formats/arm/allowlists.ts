// Finds the allowlists of services and clusters in a template or in Bicep. They are reported, and not read.

import { AZURE_LISTS } from "../../../model/service-lists/all.ts";
import { child, type Node } from "./evaluate.ts";

const TYPES = [...AZURE_LISTS.map(({ type }) => type.toLowerCase()), "microsoft.containerservice/managedclusters"];
const FILLED_LIST =
  /\b(ipRules|ipRangeFilter|(scm)?IpSecurityRestrictions|authorizedIPRanges)"?:(?!\s*(\[\s*\]|""|''|null))/i;
const COMPUTED_LIST = /\b(networkAcls|networkRuleSet|apiServerAccessProfile)"?: *("\[|(?!null)[a-z])/i;

/** Where JSON or Bicep first writes a list that may have entries. */
export function allowlistOffset(code: string): number | undefined {
  const lower = code.toLowerCase();
  return TYPES.some((type) => lower.includes(type))
    ? (FILLED_LIST.exec(code) ?? COMPUTED_LIST.exec(code))?.index
    : undefined;
}

/** Whether the type is that of a service with an allowlist, or of its child. */
export function isOfService(type: string): boolean {
  return TYPES.some((each) => type === each || type.startsWith(`${each}/`));
}

export function holdsAllowlist(type: string, resource: Node): boolean {
  if (!isOfService(type)) return false;
  const properties = JSON.stringify(child(resource, "properties").json ?? {});
  // Settings that an expression gives are written elsewhere in the template.
  const written = /^"\[|"siteConfig":"\[/i.test(properties) ? JSON.stringify(resource.document.value) : properties;
  return FILLED_LIST.test(written) || COMPUTED_LIST.test(properties);
}
