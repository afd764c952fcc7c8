// The clouds' separate installations, each with its own names and console.

export interface AwsPartition {
  readonly name: string;
  readonly regionPrefix: string;
  /** What CloudFormation calls `AWS::URLSuffix`. */
  readonly urlSuffix: string;
  readonly consoleHost: string;
}

function partition(name: string, regionPrefix: string, urlSuffix: string, consoleHost: string): AwsPartition {
  return { name, regionPrefix, urlSuffix, consoleHost };
}

const COMMERCIAL = partition("aws", "", "amazonaws.com", "console.aws.amazon.com");

export const AWS_PARTITIONS: readonly AwsPartition[] = [
  partition("aws-cn", "cn-", "amazonaws.com.cn", "console.amazonaws.cn"),
  partition("aws-us-gov", "us-gov-", "amazonaws.com", "console.amazonaws-us-gov.com"),
  partition("aws-eusc", "eusc-", "amazonaws.eu", "console.amazonaws.eu"),
  partition("aws-iso", "us-iso-", "c2s.ic.gov", "console.c2s.ic.gov"),
  partition("aws-iso-b", "us-isob-", "sc2s.sgov.gov", "console.sc2s.sgov.gov"),
  partition("aws-iso-e", "eu-isoe-", "cloud.adc-e.uk", "console.csphome.adc-e.uk"),
  partition("aws-iso-f", "us-isof-", "csp.hci.ic.gov", "console.csphome.hci.ic.gov"),
  COMMERCIAL,
];

export function partitionOf(region: string): AwsPartition {
  return AWS_PARTITIONS.find(({ regionPrefix }) => region.startsWith(regionPrefix)) ?? COMMERCIAL;
}

const SOVEREIGN_PORTALS = new Map([
  ["management.usgovcloudapi.net", "portal.azure.us"],
  ["management.chinacloudapi.cn", "portal.azure.cn"],
]);

/** An Azure id does not say which cloud it is in, so the portal follows the Resource Manager that was read. */
export function azurePortalHost(resourceManagerUrl = ""): string {
  const host = URL.canParse(resourceManagerUrl) ? new URL(resourceManagerUrl).hostname : "";
  return SOVEREIGN_PORTALS.get(host) ?? "portal.azure.com";
}
