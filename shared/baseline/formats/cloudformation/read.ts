import { parseScope, UNKNOWN } from "../../../model/resource.ts";
import { memoise } from "../../../util/cache.ts";
import type { BaselinePart, DesiredFirewall } from "../../model/baseline.ts";
import type { Format, Source } from "../../model/format.ts";
import { Deployment } from "./deployment.ts";
import { gapsIn } from "./gaps.ts";
import { firewallsOf } from "./groups.ts";
import { type Environment, isCdkManifest, isTemplate, type Template, templatesIn } from "./templates.ts";

function environmentOf(scope: string): Environment {
  const { account, region } = parseScope(scope);
  return { account: account === UNKNOWN ? undefined : account, region: region === UNKNOWN ? undefined : region };
}

function readTemplates(templates: readonly Template[], { path, variables }: Source): BaselinePart {
  const deployment = new Deployment(templates, variables);
  const firewalls = [...firewallsOf(deployment, path).values()].map((evaluate) => evaluate());
  const gaps = deployment.stacks.flatMap((stack) => gapsIn(stack, path));
  if (firewalls.length === 0) return { gaps, notices: [`${path}: its templates declare no security group or rule`] };
  if (!deployment.dependsOnScope) return { firewalls, gaps };

  // One template serves many regions, so it is evaluated again for each in which one of its groups is found.
  const inScope = memoise((scope: string) =>
    firewallsOf(new Deployment(templates, variables, environmentOf(scope)), path),
  );
  const perScope = (entry: DesiredFirewall): DesiredFirewall => ({
    ...entry,
    rulesIn: (scope) => (inScope(scope).get(entry.id)?.() ?? entry).rules,
  });
  return { firewalls: firewalls.map(perScope), gaps };
}

export const cloudFormation: Format = {
  recognises: (document) => isTemplate(document) || isCdkManifest(document),
  read(documents, source) {
    const templates = templatesIn(documents);
    return templates.length > 0 ? [readTemplates(templates, source)] : [];
  },
};
