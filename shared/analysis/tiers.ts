/** The best of several lists of candidates, given best first. */
export function firstNonEmpty<T>(...tiers: (readonly T[])[]): readonly T[] {
  return tiers.find((tier) => tier.length > 0) ?? [];
}
