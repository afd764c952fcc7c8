// The `networks` section: what the clouds' replies cannot show about a VPC or a virtual network.
import * as z from "zod";
import { type Document, parsedBy } from "../../../input/document.ts";
import { cidr } from "../../../packets/address.ts";
import { Ranges } from "../../../packets/ranges.ts";
import type { BaselinePart } from "../../model/baseline.ts";
import { anyNumberOf, match, section, type Written, word } from "./fields.ts";

const network = section({
  match,
  ingress: word(["open", "filtered"])
    .optional()
    .describe("Internet traffic arrives through a transit gateway or appliance: all of it (open), or some (filtered)."),
  routedIn: anyNumberOf(z.string().transform(parsedBy(cidr)))
    .optional()
    .describe("The CIDR blocks that reach it by peering, transit gateway or VPN, where its routes do not list them."),
}).meta({ id: "network" });

export const networkFields = {
  networks: anyNumberOf(network).optional().describe("What cannot be read about a VPC or a virtual network."),
};

export function readNetworks(written: Written<typeof networkFields>, document: Document): BaselinePart {
  return {
    networks: written.networks?.map(({ routedIn, ...rest }, index) => ({
      ...rest,
      routedIn: routedIn && Ranges.union(routedIn),
      place: document.placeOf(["networks", index]),
    })),
  };
}
