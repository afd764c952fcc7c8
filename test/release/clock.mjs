// Loaded into the command, so that it runs at the time in CLOCK and the fixtures never age.
const offset = Date.parse(process.env.CLOCK) - Date.now();
const RealDate = Date;
const now = () => RealDate.now() + offset;

globalThis.Date = new Proxy(RealDate, {
  construct: (target, args, newTarget) => Reflect.construct(target, args.length > 0 ? args : [now()], newTarget),
  get: (target, name) => (name === "now" ? now : target[name]),
});
