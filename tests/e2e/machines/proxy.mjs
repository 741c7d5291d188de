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
import { appendFileSync, readFileSync } from "node:fs";
import http2 from "node:http2";

const { upstream, log, token, tls, at, fault, swap, times, delay } = JSON.parse(process.argv[2]);
let faultsLeft = times ?? Infinity;
const ignore = () => {};
const behind = http2.connect(`http://127.0.0.1:${upstream}`).on("error", ignore);

function refuse(stream, status, message) {
  const headers = { "content-type": "application/grpc", "grpc-status": status, "grpc-message": message };
  stream.resume().respond(headers, { endStream: true });
}

function forward(stream, headers, edit) {
  const request = behind.request({ ...headers, ":scheme": "http" });
  let trailers = {};
  stream.pipe(request);
  stream.on("close", () => request.close(http2.constants.NGHTTP2_CANCEL));
  stream.on("wantTrailers", () => stream.sendTrailers(trailers));
  request.on("error", () => stream.destroy());
  request.on("trailers", (received) => (trailers = received));
  request.on("response", (answer) => {
    if (stream.destroyed) return;
    if ("grpc-status" in answer) return stream.respond(answer, { endStream: true });
    stream.respond(answer, { waitForTrailers: true });
    request.on("data", (data) => stream.write(edit(data))).on("end", () => stream.end());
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
  const swapped = (data) => Buffer.from(data.toString("latin1").replaceAll(...swap), "latin1");
  const pass = () => stream.destroyed || forward(stream, headers, applies && swap ? swapped : (data) => data);
  setTimeout(pass, delay ?? 0);
}

const pems = Object.fromEntries(Object.entries(tls ?? {}).map(([name, path]) => [name, readFileSync(path)]));
const server = tls ? http2.createSecureServer({ ...pems, requestCert: "ca" in tls }) : http2.createServer();
server.on("stream", serve).on("sessionError", ignore);
server.listen(0, "127.0.0.1", () => console.log(server.address().port));
