// Syncs a table of orders: a snapshot, then changes. It knows the agent by its .proto files alone.
//
//   COUCHDB_URL=... COUCHDB_USER=... COUCHDB_PASSWORD=... node hub.js [HOST:PORT]

import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import grpc from "@grpc/grpc-js";
import protoLoader from "@grpc/proto-loader";

/** @import { ProtoGrpcType } from "./types/agent" */
/** @import { AgentServiceClient } from "./types/couchdb/agent/v1/AgentService" */
/** @import { Change } from "./types/couchdb/agent/v1/Change" */
/** @import { ConfigureRequest } from "./types/couchdb/agent/v1/ConfigureRequest" */
/** @import { Value } from "./types/couchdb/agent/v1/Value" */
/** @import { WriteBatchRequest } from "./types/couchdb/agent/v1/WriteBatchRequest" */
/** @import { WriteBatchResponse__Output } from "./types/couchdb/agent/v1/WriteBatchResponse" */

const pipelineId = "node-hub";
const couchdb = new URL(process.env.COUCHDB_URL ?? "http://127.0.0.1:5984");
const enableTls = couchdb.protocol === "https:";

/** @type {ConfigureRequest} */
const configuration = {
  pipelineId,
  hostCredentials: {
    host: couchdb.hostname,
    port: Number(couchdb.port || (enableTls ? 443 : 80)),
    enableTls,
    username: process.env.COUCHDB_USER,
    password: process.env.COUCHDB_PASSWORD,
  },
  entities: [
    {
      name: "orders",
      keys: ["id"],
      columns: [
        { name: "id", type: "DATA_TYPE_LONG" },
        { name: "status", type: "DATA_TYPE_STRING" },
        { name: "placed", type: "DATA_TYPE_LOCAL_DATE" },
      ],
    },
  ],
};

/** @type {(operation: Change["operation"], ...values: Value[]) => Change} */
const change = (operation, ...values) => ({ operation, row: { values } });

/** @type {Value} A value with no kind leaves the stored field as it is. */
const absent = {};

/** @type {WriteBatchRequest[]} */
const batches = [
  {
    checkpoint: Buffer.from("snapshot"),
    snapshot: true,
    changes: [
      change("OPERATION_UPSERT", { integer: 1 }, { text: "open" }, { date: 20089 }),
      change("OPERATION_UPSERT", { integer: 2 }, { text: "open" }, { date: 20090 }),
    ],
  },
  {
    checkpoint: Buffer.from("log position 2"),
    changes: [
      change("OPERATION_UPDATE", { integer: 1 }, { text: "shipped" }, absent),
      change("OPERATION_DELETE", { integer: 2 }, absent, absent),
    ],
  },
];

/** @type {(address: string) => AgentServiceClient} */
function connect(address) {
  const definition = protoLoader.loadSync("couchdb/agent/v1/agent.proto", {
    includeDirs: [fileURLToPath(new URL("../../../proto", import.meta.url))],
    longs: String,
    enums: String,
    defaults: true,
  });
  /** @type {unknown} */
  const packages = grpc.loadPackageDefinition(definition);
  const { AgentService } = /** @type {ProtoGrpcType} */ (packages).couchdb.agent.v1;
  return new AgentService(address, grpc.credentials.createInsecure());
}

/** @type {(agent: AgentServiceClient) => Promise<void>} */
async function sync(agent) {
  await promisify(agent.configure.bind(agent))(configuration);

  // Batches go out without waiting; their results come back in the same order.
  const stream = agent.writeBatch();
  for (const batch of batches) stream.write({ pipelineId, entity: "orders", ...batch });
  stream.end();

  for await (const result of /** @type {AsyncIterable<WriteBatchResponse__Output>} */ (stream)) {
    const { error, checkpoint, written, deleted } = result;
    if (error) throw new Error(`${error.title}: ${error.detail} ${error.remedy}`);
    // A real hub stores the checkpoint here. After a failure it configures again and replays
    // from the last one that it stored.
    console.log(`acknowledged "${checkpoint}": ${written} written, ${deleted} deleted`);
  }
}

const agent = connect(process.argv[2] ?? "127.0.0.1:50051");
try {
  await sync(agent);
} catch (error) {
  console.error(String(error));
  process.exitCode = 1;
} finally {
  agent.close();
}
