import * as z from "zod";

export const time = z.iso.datetime();
export const texts = z.array(z.string()).readonly();
/** Other runs leave a piece of work to the holder until the time is up. */
export const leaseSchema = z.object({ holder: z.string(), until: time });
