import type { Ranges } from "../../../packets/ranges.ts";
import {
  ALL_PORTS,
  formatProtocol,
  hasPorts,
  isIcmp,
  type Service,
  servicesOn,
  TCP,
} from "../../../packets/service.ts";
import { InputError } from "../../../util/errors.ts";
import type { NamedService } from "../../model/exposure.ts";

interface WrittenServices {
  readonly protocol?: readonly (number | "all")[];
  readonly ports?: Ranges;
  readonly sourcePorts?: Ranges;
  readonly icmpTypes?: Ranges;
}

export function readServices({ protocol = ["all"], ports, sourcePorts, icmpTypes }: WrittenServices): Service[] {
  const limited = (ranges?: Ranges): boolean => ranges !== undefined && !ranges.equals(ALL_PORTS);
  const names = (): string => protocol.map(formatProtocol).join(", ");
  if ((limited(ports) || limited(sourcePorts)) && !protocol.some((each) => each === "all" || hasPorts(each))) {
    throw new InputError(`protocol ${names()} has no ports${protocol.some(isIcmp) ? ": use icmpTypes" : ""}`);
  }
  if (icmpTypes && !protocol.some(isIcmp))
    throw new InputError(`icmpTypes needs protocol icmp or icmpv6, not ${names()}`);
  const servicesOf = (each: number | "all"): Service[] =>
    isIcmp(each)
      ? [{ protocol: each, ports: icmpTypes ?? ALL_PORTS }]
      : servicesOn(each, ports ?? ALL_PORTS, sourcePorts);
  const [only] = protocol;
  return only !== undefined && protocol.length === 1 ? servicesOf(only) : protocol.flatMap(servicesOf);
}

/** One entry of `sensitivePorts`. */
export function readSensitivePort(written: WrittenServices & { name: string; ports: Ranges }): NamedService[] {
  const { name, protocol = [TCP], ports } = written;
  return protocol.flatMap((each) => servicesOn(each, ports)).map((service) => ({ ...service, name }));
}
