import { parseScope, UNKNOWN } from "../../../model/cloud.ts";
import { memoise } from "../../../util/cache.ts";
import { ifValid } from "../../../util/errors.ts";
import type { BaselinePart, DesiredFirewall } from "../../model/baseline.ts";
import type { BaselineFormat, BaselineSource } from "../../model/format.ts";
import { readStackAcls } from "./acls.ts";
import { readStackAttachments } from "./attachments.ts";
import { StackDeployment } from "./deployment.ts";
import { readStackGroups } from "./groups.ts";
import { readUnusedLists } from "./prefix-lists.ts";
import { type Environment, findTemplates, isCdkManifest, isTemplate, type Template } from "./templates.ts";
import { findUnreadSources } from "./unread.ts";
import { findUnsimulated } from "./unsimulated.ts";

function environmentOf(scope: string): Environment {
  const { account, region } = parseScope(scope);
  return { account: account === UNKNOWN ? undefined : account, region: region === UNKNOWN ? undefined : region };
}

function readTemplates(templates: readonly Template[], { path, variables }: BaselineSource): BaselinePart {
  const deployment = new StackDeployment(templates, variables);
  const firewalls = [readStackGroups, readStackAcls, readUnusedLists].flatMap((read) =>
    [...read(deployment, path).values()].map((evaluate) => evaluate()),
  );
  // Taken first, as it must tell only of the rules.
  const { dependsOnScope } = deployment;
  const unreadSources = deployment.stacks.flatMap((stack) => findUnreadSources(stack, path));
  const unsimulated = findUnsimulated(deployment);
  const attachments = readStackAttachments(deployment, path);
  if (firewalls.length === 0)
    return {
      attachments,
      unreadSources,
      unsimulated,
      notices: [`${path}: its templates declare no security group or rule`],
    };
  if (!dependsOnScope) return { firewalls, attachments, unreadSources, unsimulated };

  // One template serves many regions, so it is evaluated again for each in which one of its groups is found.
  const inScope = memoise((scope: string) => {
    const own = new StackDeployment(templates, variables, environmentOf(scope));
    return new Map([...readUnusedLists(own, path), ...readStackGroups(own, path), ...readStackAcls(own, path)]);
  });
  // What cannot be evaluated for one region keeps the rules that hold for any, unknowns and all.
  const rulesIn = (entry: DesiredFirewall, scope: string): DesiredFirewall["rules"] =>
    (ifValid(() => inScope(scope).get(entry.id)?.()) ?? entry).rules;
  const perScope = (entry: DesiredFirewall): DesiredFirewall => ({
    ...entry,
    rulesIn: (scope) => rulesIn(entry, scope),
  });
  return { firewalls: firewalls.map(perScope), attachments, unreadSources, unsimulated };
}

export const cloudFormation: BaselineFormat = {
  recognises: (document) => isTemplate(document) || isCdkManifest(document),
  read(documents, source) {
    const templates = findTemplates(documents);
    return templates.length > 0 ? [readTemplates(templates, source)] : [];
  },
};
