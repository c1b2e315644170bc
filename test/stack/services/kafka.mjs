// A real Apache Kafka broker: fetched from Maven once, then run in KRaft mode on loopback.
import { execFile, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { homedir, tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';

const run = promisify(execFile);
const VERSION = '4.4.0';
const CACHE = process.env.SIGHTLINE_TEST_CACHE ?? join(homedir(), '.cache', 'sightline-tests');
const START_MS = 180_000;
const CREDENTIALS = { username: 'sightline', password: 'test-only-password' };

const POM = `<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>test</groupId><artifactId>broker</artifactId><version>1</version>
  <dependencies>
    <dependency><groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId><version>${VERSION}</version></dependency>
    <dependency><groupId>org.apache.logging.log4j</groupId><artifactId>log4j-slf4j-impl</artifactId><version>2.25.5</version></dependency>
  </dependencies>
</project>`;

const LOG4J = `rootLogger.level=WARN
rootLogger.appenderRef.out.ref=out
appender.out.type=Console
appender.out.name=out
logger.server.name=kafka.server.KafkaRaftServer
logger.server.level=INFO
`;

/** Fetches the broker's jars unless they are cached, and returns their folder. Needs `mvn`. */
export async function installKafka() {
  const home = join(CACHE, `kafka-${VERSION}-jars`);
  if (existsSync(home)) return home;
  mkdirSync(CACHE, { recursive: true });
  const work = mkdtempSync(join(CACHE, 'kafka-fetch-'));
  try {
    writeFileSync(join(work, 'pom.xml'), POM);
    const goal = 'org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies';
    await run('mvn', ['-B', '-q', goal, '-DoutputDirectory=libs'], { cwd: work });
    if (!existsSync(home)) renameSync(join(work, 'libs'), home);
  } catch (error) {
    throw new Error(`cannot fetch Kafka ${VERSION} with Maven: ${error.stdout || error.message}`, { cause: error });
  } finally {
    rmSync(work, { recursive: true, force: true });
  }
  return home;
}

async function freePorts(count) {
  const servers = Array.from({ length: count }, () => createServer().listen(0, '127.0.0.1'));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const ports = servers.map((server) => server.address().port);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return ports;
}

async function makeCertificate(dir) {
  const [key, cert] = [join(dir, 'key.pem'), join(dir, 'cert.pem')];
  const subject = ['-subj', '/CN=localhost', '-addext', 'subjectAltName=IP:127.0.0.1,DNS:localhost'];
  await run('openssl', ['req', '-x509', '-newkey', 'rsa:2048', '-nodes', '-keyout', key, '-out', cert, ...subject]);
  writeFileSync(join(dir, 'keystore.pem'), readFileSync(key, 'utf8') + readFileSync(cert, 'utf8'));
  return cert;
}

function brokerSettings(dir, [plain, secure, controller]) {
  const { username, password } = CREDENTIALS;
  const listeners = `PLAINTEXT://127.0.0.1:${plain},SASL_SSL://127.0.0.1:${secure}`;
  const modules = 'org.apache.kafka.common.security';
  return {
    'process.roles': 'broker,controller',
    'node.id': 1,
    'controller.quorum.voters': `1@127.0.0.1:${controller}`,
    'controller.listener.names': 'CONTROLLER',
    listeners: `${listeners},CONTROLLER://127.0.0.1:${controller}`,
    'advertised.listeners': listeners,
    'listener.security.protocol.map': 'PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT',
    'sasl.enabled.mechanisms': 'PLAIN,SCRAM-SHA-512',
    'listener.name.sasl_ssl.plain.sasl.jaas.config': `${modules}.plain.PlainLoginModule required user_${username}="${password}";`,
    'listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config': `${modules}.scram.ScramLoginModule required;`,
    'ssl.keystore.type': 'PEM',
    'ssl.keystore.location': join(dir, 'keystore.pem'),
    'log.dirs': join(dir, 'data'),
    'num.partitions': 3,
    'auto.create.topics.enable': false,
    'offsets.topic.replication.factor': 1,
    'offsets.topic.num.partitions': 1,
    'group.initial.rebalance.delay.ms': 0,
    'broker.session.timeout.ms': 4000,
    'broker.heartbeat.interval.ms': 500,
    'log.cleaner.dedupe.buffer.size': 2 ** 21,
  };
}

/**
 * Starts a broker with a plaintext listener (`brokers`) and one with SASL over TLS (`secure`, as `audit.kafka` takes
 * it). `kill()` is a crash, `restart()` brings it back with its data, and `stop()` ends it and removes the data.
 */
export async function startKafka(overrides = {}) {
  const libs = await installKafka();
  const dir = mkdtempSync(join(tmpdir(), 'sightline-kafka-'));
  const ports = await freePorts(3);
  const ca = await makeCertificate(dir);
  const config = join(dir, 'server.properties');
  const settings = Object.entries({ ...brokerSettings(dir, ports), ...overrides });
  writeFileSync(config, settings.map(([key, value]) => `${key}=${value}\n`).join(''));
  writeFileSync(join(dir, 'log4j2.properties'), LOG4J);
  const java = ['-Xmx512m', '-XX:+UseSerialGC', '-XX:TieredStopAtLevel=1', '-cp', join(libs, '*')];
  java.push(`-Dlog4j2.configurationFile=${join(dir, 'log4j2.properties')}`);
  const scram = `SCRAM-SHA-512=[name=${CREDENTIALS.username},password=${CREDENTIALS.password}]`;
  const format = [
    'format',
    `--cluster-id=${randomBytes(16).toString('base64url')}`,
    '-c',
    config,
    '--add-scram',
    scram,
  ];
  await run('java', [...java, 'kafka.tools.StorageTool', ...format]);

  let child;
  const killNow = () => child.kill('SIGKILL');
  const restart = () =>
    new Promise((resolve, reject) => {
      child = spawn('java', [...java, 'kafka.Kafka', config], { stdio: ['ignore', 'pipe', 'pipe'] });
      const deadline = setTimeout(killNow, START_MS).unref();
      let output = '';
      const watch = (chunk) => {
        output = (output + chunk).slice(-8000);
        if (!output.includes('Kafka Server started')) return;
        clearTimeout(deadline);
        resolve();
      };
      child.stdout.on('data', watch);
      child.stderr.on('data', watch);
      child.on('error', reject).on('exit', () => reject(new Error(`Kafka did not start:\n${output}`)));
    });
  const kill = async () => {
    if (child.exitCode === null && child.signalCode === null && killNow()) await once(child, 'exit');
  };
  process.on('exit', killNow);
  await restart();
  return {
    brokers: [`127.0.0.1:${ports[0]}`],
    secure: { brokers: [`127.0.0.1:${ports[1]}`], ssl: { ca }, sasl: { mechanism: 'scram-sha-512', ...CREDENTIALS } },
    kill,
    restart,
    async stop() {
      await kill();
      process.off('exit', killNow);
      rmSync(dir, { recursive: true, force: true });
    },
  };
}
