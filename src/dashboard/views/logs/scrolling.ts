const NEAR_THE_END_PX = 40;

/** A log follows new output only while this holds. */
export function isScrolledToEnd({ scrollHeight, scrollTop, clientHeight }: Element): boolean {
  return scrollHeight - scrollTop - clientHeight <= NEAR_THE_END_PX;
}
