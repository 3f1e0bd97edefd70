// Sends a task with the official A2A client, approves it on a stream, and reads it back.
import console from "node:console";
import { randomUUID } from "node:crypto";
import { argv } from "node:process";
import { SendMessageRequest, taskStateToJSON } from "@a2a-js/sdk";
import { ClientFactory } from "@a2a-js/sdk/client";

const [url, token] = argv.slice(2);
const options = { serviceParameters: { Authorization: `Bearer ${token}` } };
const request = (text, taskId) =>
  SendMessageRequest.fromJSON({ message: { messageId: randomUUID(), role: "ROLE_USER", parts: [{ text }], taskId } });

const client = await new ClientFactory().createFromUrl(url);
const task = await client.sendMessage(request("Make it."), options);
console.log(taskStateToJSON(task.status.state));
let last;
for await (const { payload } of client.sendMessageStream(request("yes", task.id), options)) {
  const artifact = payload.value.artifact ?? payload.value.artifacts?.[0];
  if (artifact) console.log(artifact.parts[0].content.value);
  last = payload.value.status?.state;
}
console.log(taskStateToJSON(last));
console.log(taskStateToJSON((await client.getTask({ id: task.id }, options)).status.state));
