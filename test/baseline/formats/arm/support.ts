import { loadBaseline } from "../../../../shared/baseline/load.ts";
import { memoryFiles } from "../../../support/memory.ts";

export const NSG = "Microsoft.Network/networkSecurityGroups";

export const rule = (name, properties = {}) => ({
  name,
  properties: {
    priority: 100,
    direction: "Inbound",
    access: "Allow",
    protocol: "Tcp",
    sourceAddressPrefix: "*",
    sourcePortRange: "*",
    destinationAddressPrefix: "*",
    destinationPortRange: "22",
    ...properties,
  },
});

export const nsg = (name, securityRules, more = {}) => ({ type: NSG, name, properties: { securityRules }, ...more });

export const template = (resources, more = {}) => ({ contentVersion: "1.0.0.0", resources, ...more });

export const nested = (name, properties, more = {}) => ({
  type: "Microsoft.Resources/deployments",
  name,
  properties,
  ...more,
});

export const parameterFile = (values) => ({
  contentVersion: "1.0.0.0",
  parameters: Object.fromEntries(Object.entries(values).map(([name, value]) => [name, { value }])),
});

/** An NSG whose one source is the parameter `from`. */
export const fromParameter = (declared = {}) =>
  template([nsg("web", [rule("ssh", { sourceAddressPrefix: "[parameters('from')]" })])], {
    parameters: { from: { type: "string", ...declared } },
  });

export const load = (files, options = {}, path = "infra") =>
  loadBaseline(
    [path],
    memoryFiles(Object.fromEntries(Object.entries(files).map(([name, each]) => [`infra/${name}`, each]))),
    options,
  );

/** Such as `web/ssh from *`. A rule that may be absent ends in `?`. */
export const rulesIn = ({ firewalls }) =>
  firewalls.flatMap(({ name, rules }) =>
    (rules.ingress ?? []).map(
      (each) => `${name}/${each.name} from ${each.remote.map(({ text }) => text)}${each.optional ? "?" : ""}`,
    ),
  );
