// A gRPC proxy on loopback that makes faults. It prints its port, and logs each method.
//
//   node proxy.mjs '{"upstream": PORT, "log": FILE, ...}'
//
//   token    the authorization header that it demands
//   tls      {key, cert, ca}: paths; with ca, it demands a client's certificate
//   at       the method that the rest applies to
//   fault    "hang", "die", or a gRPC status to answer with
//   delay    milliseconds to hold each request back
//   times    how often the fault strikes
//   swap     [from, to]: text of one length to replace in the answers
//   answer   the bytes of a message to answer with
//   cut      the method whose first call breaks after one message
//
// LOG.ends gets each request's method and last two bytes.
import { appendFileSync, readFileSync } from "node:fs";
import http2 from "node:http2";

const { upstream, log, token, tls, at, fault, swap, times, delay, answer, cut } = JSON.parse(process.argv[2]);
let faultsLeft = times ?? Infinity;
let isCutDue = true;
const ignore = () => {};
const behind = http2.connect(`http://127.0.0.1:${upstream}`).on("error", ignore);

function refuse(stream, status, message) {
  const headers = { "content-type": "application/grpc", "grpc-status": status, "grpc-message": message };
  stream.resume().respond(headers, { endStream: true });
}

function reply(stream, bytes) {
  stream.resume().respond({ "content-type": "application/grpc" }, { waitForTrailers: true });
  stream.on("wantTrailers", () => stream.sendTrailers({ "grpc-status": 0 }));
  stream.end(Buffer.from([0, 0, 0, 0, bytes.length, ...bytes]));
}

function forward(stream, headers, edit, isCut) {
  const request = behind.request({ ...headers, ":scheme": "http" });
  let trailers = {};
  stream.pipe(request);
  let end = "";
  stream.on("data", (data) => (end = (end + data.subarray(-2).toString("hex")).slice(-4)));
  stream.on("end", () => appendFileSync(`${log}.ends`, `${headers[":path"].split("/").pop()} ${end}\n`));
  stream.on("close", () => request.close(http2.constants.NGHTTP2_CANCEL));
  stream.on("wantTrailers", () => stream.sendTrailers(trailers));
  request.on("error", () => stream.destroy());
  request.on("trailers", (received) => (trailers = received));
  request.on("response", (head) => {
    if (stream.destroyed) return;
    if ("grpc-status" in head) return stream.respond(head, { endStream: true });
    stream.respond(head, { waitForTrailers: true });
    const held = [];
    request.on("data", (data) => (isCut ? held.push(data) : stream.write(edit(data))));
    request.on("end", () => {
      if (!isCut) return stream.end();
      const all = Buffer.concat(held);
      trailers = { "grpc-status": 14, "grpc-message": "cut" };
      stream.end(all.subarray(0, 5 + all.readUInt32BE(1)));
    });
  });
}

function serve(stream, headers) {
  const method = headers[":path"].split("/").pop();
  stream.on("error", ignore);
  appendFileSync(log, `${method}\n`);
  if (token && headers.authorization !== token) {
    return refuse(stream, 16, `unknown token ${headers.authorization}`);
  }
  const applies = at === undefined || at === method;
  if (applies && fault !== undefined && faultsLeft-- > 0) {
    if (fault === "die") process.exit();
    return fault === "hang" ? undefined : refuse(stream, fault, "injected");
  }
  if (applies && answer) return reply(stream, answer);
  const isCut = isCutDue && method === cut;
  isCutDue &&= !isCut;
  const swapped = (data) => Buffer.from(data.toString("latin1").replaceAll(...swap), "latin1");
  const pass = () => stream.destroyed || forward(stream, headers, applies && swap ? swapped : (data) => data, isCut);
  setTimeout(pass, delay ?? 0);
}

const pems = Object.fromEntries(Object.entries(tls ?? {}).map(([name, path]) => [name, readFileSync(path)]));
const server = tls ? http2.createSecureServer({ ...pems, requestCert: "ca" in tls }) : http2.createServer();
server.on("stream", serve).on("sessionError", ignore);
server.listen(0, "127.0.0.1", () => console.log(server.address().port));
