// How many days of history a store keeps.
export const DEFAULT_HISTORY_DAYS = 400;
export const MAX_HISTORY_DAYS = 36_500;
