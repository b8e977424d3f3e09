// Drives `retinue acp` with the protocol's TypeScript SDK, and prints what it saw as JSON.
import { spawn } from "node:child_process";
import { Readable, Writable } from "node:stream";
import * as acp from "@agentclientprotocol/sdk";

const [command, cwd] = process.argv.slice(2);
const { agent, client } = acp.methods;
const seen = { permissions: [], forms: [], stops: [] };

async function withAgent(onUpdate, work) {
  const child = spawn(command, ["acp"], { stdio: ["pipe", "pipe", "inherit"] });
  await acp
    .client({ name: "test" })
    .onNotification(client.session.update, ({ params }) => onUpdate(params.update))
    .onRequest(client.session.requestPermission, ({ params }) => {
      seen.permissions.push(params.toolCall.title);
      const { optionId } = params.options.find((option) => option.kind === "allow_once");
      return { outcome: { outcome: "selected", optionId } };
    })
    .onRequest(client.elicitation.create, ({ params }) => {
      seen.forms.push(params.requestedSchema.properties.choice_1.enum);
      return { action: "accept", content: { choice_1: "Blue" } };
    })
    .connectWith(acp.ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout)), async (peer) => {
      const clientCapabilities = { elicitation: { form: {} } };
      await peer.request(agent.initialize, { protocolVersion: acp.PROTOCOL_VERSION, clientCapabilities });
      await work(peer);
    });
  child.stdin.end();
}

let sessionId;
let onText = () => {};
seen.live = [];
await withAgent(
  (update) => {
    seen.live.push(update);
    if (update.sessionUpdate === "agent_message_chunk") onText();
  },
  async (peer) => {
    ({ sessionId } = await peer.request(agent.session.new, { cwd, mcpServers: [] }));
    const say = async (text) => {
      const { stopReason } = await peer.request(agent.session.prompt, { sessionId, prompt: [{ type: "text", text }] });
      seen.stops.push(stopReason);
    };
    await say("tidy");
    onText = () => peer.notify(agent.session.cancel, { sessionId });
    await say("Go on.");
  },
);

seen.replayed = [];
await withAgent(
  (update) => seen.replayed.push(update),
  (peer) => peer.request(agent.session.load, { sessionId, cwd, mcpServers: [] }),
);
console.log(JSON.stringify(seen));
