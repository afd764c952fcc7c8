// Posts the deployment's own alarms to Slack, without the queues or the state store, as those may be what broke.
import * as z from "zod";
import { readAwsSecret } from "../../adapters/aws/secrets.ts";
import { slackFromEnvironment } from "../../adapters/slack.ts";
import { fallbackText, plain } from "../../shared/alerts/markup.ts";
import { parseSettings } from "../../shared/fanout/settings.ts";
import { secretEnvironment } from "../secret.ts";

const MAX_TEXT_LENGTH = 3000;

const eventSchema = z.object({ Records: z.array(z.object({ Sns: z.object({ Message: z.string() }) })) });
const alarmSchema = z.object({ AlarmName: z.string(), AlarmDescription: z.string() });

export async function handler(event: unknown): Promise<void> {
  const { secret } = parseSettings(process.env.DRIFTWALL_SETTINGS);
  const slack = slackFromEnvironment({ ...process.env, ...secretEnvironment(secret, await readAwsSecret(secret)) });
  for (const { Sns } of eventSchema.parse(event).Records) {
    const { AlarmName, AlarmDescription } = alarmSchema.parse(JSON.parse(Sns.Message));
    const title = `driftwall needs attention. ${AlarmDescription}`;
    const blocks = [
      { type: "section" as const, text: plain([title, `CloudWatch alarm: ${AlarmName}`], MAX_TEXT_LENGTH) },
    ];
    await slack.post({ text: fallbackText(title), blocks });
  }
}
