// Terraform for services' allowlists, and the replies of the same services.
import { aGateway, awsSnapshot, egress } from "./aws.ts";
import { AZURE_SUBSCRIPTION, armList, azureSnapshot } from "./azure.ts";

export const [OLD, NEW, SECOND, OFFICE] = ["192.0.2.10", "192.0.2.20", "192.0.2.99", "203.0.113.0/24"];

export const block = (head: string, ...lines: string[]) => `${head} {\n${lines.join("\n")}\n}`;
export const resource = (type: string, name: string, ...lines: string[]) =>
  block(`resource "${type}" "${name}"`, ...lines);
export const named = (type: string, name: string, ...lines: string[]) =>
  resource(type, name, `name = "${name}"`, ...lines);
export const tf = (...blocks: string[]) => ({ "main.tf": `${blocks.join("\n")}\n` });

export const storage = (list: string, action = '"Deny"') =>
  named(
    "azurerm_storage_account",
    "exports",
    block("network_rules", `default_action = ${action}`, `ip_rules = ${list}`),
  );
export const vault = (list: string) =>
  named("azurerm_key_vault", "kv", block("network_acls", 'default_action = "Deny"', `ip_rules = ${list}`));
export const SQL = named("azurerm_mssql_server", "sql");
export const sqlRule = (start: string, end = start, ...more: string[]) =>
  resource(
    "azurerm_mssql_firewall_rule",
    "r",
    ...(more.length > 0 ? more : ['name = "r"']),
    "server_id = azurerm_mssql_server.sql.id",
    `start_ip_address = ${start}`,
    `end_ip_address = ${end}`,
  );
export const webApp = (...settings: string[]) =>
  named("azurerm_linux_web_app", "app", block("site_config", ...settings));
export const DENY_OTHERS = 'ip_restriction_default_action = "Deny"';
export const eks = (...settings: string[]) => named("aws_eks_cluster", "prod", block("vpc_config", ...settings));
export const ipSet = (list: string, name = "ours") => named("aws_wafv2_ip_set", name, `addresses = ${list}`);
export const usesSet = (name = "ours") => block("ip_set_reference_statement", `arn = aws_wafv2_ip_set.${name}.arn`);
export const webAcl = (others: string, action: string, statement = usesSet()) =>
  named(
    "aws_wafv2_web_acl",
    "acl",
    block("default_action", `${others} {}`),
    block("rule", 'name = "r"', "priority = 1", block("action", `${action} {}`), block("statement", statement)),
  );

export const BUCKET = resource("aws_s3_bucket", "b", 'bucket = "shop"');
export const bucketPolicy = (policy: string) =>
  `${BUCKET}\n${resource("aws_s3_bucket_policy", "b", "bucket = aws_s3_bucket.b.id", `policy = ${policy}`)}`;
/** Valid both as JSON and as HCL. */
export const onlyFrom = (list: string, test = "NotIpAddress") =>
  `{"Statement": [{"Effect": "Deny", "Principal": "*", "Action": "s3:*", "Resource": "\${aws_s3_bucket.b.arn}/*", "Condition": {"${test}": {"aws:SourceIp": ${list}}}}]}`;
export const heredoc = (text: string) => `<<EOT\n${text}\nEOT`;
export const policyDocument = (list: string) =>
  block(
    'data "aws_iam_policy_document" "p"',
    block(
      "statement",
      'effect = "Deny"',
      'actions = ["s3:*"]',
      `resources = ["\${aws_s3_bucket.b.arn}/*"]`,
      block("principals", 'type = "*"', 'identifiers = ["*"]'),
      block("condition", 'test = "NotIpAddress"', 'variable = "aws:SourceIp"', `values = ${list}`),
    ),
  );
export const DOCUMENT = "data.aws_iam_policy_document.p.json";

export const idOf = (type: string, path: string) =>
  `/subscriptions/${AZURE_SUBSCRIPTION}/resourceGroups/prod/providers/${type}/${path}`;
const item = (type: string, path: string, properties: object) => ({
  id: idOf(type, path),
  name: path.split("/").at(-1),
  location: "eastus",
  properties,
});
const acls = (list: string[], defaultAction = "Deny") => ({
  networkAcls: { defaultAction, ipRules: list.map((value) => ({ value })) },
});
const one = (type: string, name: string, properties: object) => armList(type, item(type, name, properties));

export const STORAGE_TYPE = "Microsoft.Storage/storageAccounts";

export const live = {
  storage: (list: string[], action?: string) => [one(STORAGE_TYPE, "exports", acls(list, action))],
  vault: (list: string[], action?: string) => [one("Microsoft.KeyVault/vaults", "kv", acls(list, action))],
  sql: (rules: Record<string, string>, publicNetworkAccess = "Enabled") => [
    one("Microsoft.Sql/servers", "sql", { publicNetworkAccess }),
    armList(
      "Microsoft.Sql/servers/firewallRules",
      ...Object.entries(rules).map(([name, range]) => {
        const [startIpAddress, endIpAddress = startIpAddress] = range.split("-");
        return item("Microsoft.Sql/servers", `sql/firewallRules/${name}`, { startIpAddress, endIpAddress });
      }),
    ),
  ],
  app: (list: string[]) => [
    one("Microsoft.Web/sites", "app", {
      siteConfig: {
        ipSecurityRestrictionsDefaultAction: "Deny",
        ipSecurityRestrictions: list.map((ipAddress) => ({ ipAddress, action: "Allow", priority: 65_000 })),
      },
    }),
  ],
  eks: (publicAccessCidrs: string[], endpointPublicAccess = true) => ({
    cluster: {
      name: "prod",
      arn: "arn:aws:eks:us-east-1:111111111111:cluster/prod",
      resourcesVpcConfig: { endpointPublicAccess, endpointPrivateAccess: true, publicAccessCidrs },
    },
  }),
  bucket: (list: string[]) => ({
    Bucket: "shop",
    Policy: onlyFrom(JSON.stringify(list)).replace(/\$\{.*?\}/, "arn:aws:s3:::shop"),
  }),
  ipSet: (Addresses: string[]) => {
    const arn = (type: string, name: string) => `arn:aws:wafv2:us-east-1:111111111111:regional/${type}/${name}/1`;
    const Statement = { IPSetReferenceStatement: { ARN: arn("ipset", "ours") } };
    const Rules = [{ Name: "r", Priority: 1, Action: { Allow: {} }, Statement }];
    return [
      { IPSet: { Name: "ours", Id: "1", ARN: arn("ipset", "ours"), IPAddressVersion: "IPV4", Addresses } },
      { WebACL: { Name: "acl", Id: "1", ARN: arn("webacl", "acl"), DefaultAction: { Block: {} }, Rules } },
    ];
  },
};

/** An AWS scope whose gateway has these addresses, and an Azure one. */
export function clouds(addresses: string[], { aws = [] as object[], azure = [] as object[] }) {
  return [awsSnapshot([...egress([aGateway("main", addresses)]), ...aws]), azureSnapshot(azure)];
}
