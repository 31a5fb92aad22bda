/** A `warning` is about something that works for now, or that may be meant. */
export type Finding = { readonly check: string; readonly detail: string } & (
  { readonly status: 'ok' } | { readonly status: 'warning' | 'failure'; readonly fix: string }
);

export const ok = (check: string, detail: string): Finding => ({ check, status: 'ok', detail });
export const warning = (check: string, detail: string, fix: string): Finding => ({
  check,
  status: 'warning',
  detail,
  fix,
});
export const failure = (check: string, detail: string, fix: string): Finding => ({
  check,
  status: 'failure',
  detail,
  fix,
});

export const orOk = (findings: Finding[], check: string, detail: string): Finding[] =>
  findings.length > 0 ? findings : [ok(check, detail)];
