-- A ledger of schema version 1, written at second 1,000,000. Never edit it.
CREATE TABLE toolcharter_aliases (
    key TEXT NOT NULL,
    operation_id TEXT NOT NULL,
    PRIMARY KEY (key, operation_id)
) WITHOUT ROWID;
INSERT INTO toolcharter_aliases VALUES ('e7ef204ff714b37cf81c964b793ad23b','op_06637002f68e52c7c460f53eb7');
CREATE TABLE toolcharter_approvals (
    id TEXT PRIMARY KEY,
    binding TEXT NOT NULL,
    subject TEXT NOT NULL,
    package TEXT NOT NULL,
    state TEXT NOT NULL,
    decided_by TEXT,
    lifetime DOUBLE PRECISION NOT NULL,
    expires DOUBLE PRECISION NOT NULL,
    request TEXT NOT NULL
) WITHOUT ROWID;
INSERT INTO toolcharter_approvals VALUES ('ap_06637002f6a80a4b6f32ee9170','425c3dbb511c08734e3096e7ebdde1de','cf54da21536d0dc7aaea337c35bbf5d2','demo_tools','pending',NULL,3600.0,1086400,'{"id": "ap_06637002f6a80a4b6f32ee9170", "time": "2026-12-25T07:09:57.469Z", "package": "demo_tools", "tool": "pay_approved", "does": "Returns one thing from the test API.", "level": "write", "reversible": false, "principal": "ana", "scope": "t1", "arguments": {"order": "o4"}, "request": {"method": "POST", "url": "https://bank.example/payments", "headers": {"Accept": "application/json", "Content-Type": "application/json"}, "body": {"order": "o4", "currency": "brl"}}, "shown_for": []}');
CREATE TABLE toolcharter_operations (
    id TEXT PRIMARY KEY,
    key TEXT NOT NULL,
    exact_key TEXT,
    subject TEXT NOT NULL,
    intent TEXT NOT NULL,
    digest TEXT NOT NULL,
    package TEXT NOT NULL,
    route TEXT NOT NULL,
    state TEXT NOT NULL,
    record_id TEXT NOT NULL,
    wire_key TEXT NOT NULL,
    key_place TEXT NOT NULL,
    started DOUBLE PRECISION NOT NULL,
    lease_until DOUBLE PRECISION NOT NULL,
    resend_until DOUBLE PRECISION NOT NULL,
    lifetime DOUBLE PRECISION NOT NULL,
    expires DOUBLE PRECISION,
    summary TEXT,
    result TEXT
) WITHOUT ROWID;
INSERT INTO toolcharter_operations VALUES ('op_06637002f6035f32d37c03b915','28ebeb5afdcdd769084e7edc7d66c525','80529a80d76562cc9d3be90af67a3a2d','142e23c76ffdf8ed10dd15ea5cb86735','bf848fdf65c3d757de29f939f8d33740','c72f2ab2dcf6b9fa76a5093a2611146f','demo_tools','15419302c5ab73de7ad571195d231386','succeeded','06637002f6035f32d37c03b915','19cd7d001ef0ec66056e16dd0787ec9c','header Idempotency-Key',1000000,1000032,0.0,86400.0,1086400,NULL,'{"ok": true, "data": {"order": "o1", "amount": 1}}');
INSERT INTO toolcharter_operations VALUES ('op_06637002f67f0af5728559e1f8','6743c69224e4ed06534e0e60690b27e8',NULL,'68847c0a0b23b85c9eceb77d9c553ac2','4039aaa6f593495a60c0c22baa181d13','4039aaa6f593495a60c0c22baa181d13','demo_tools','15419302c5ab73de7ad571195d231386','succeeded','06637002f67f0af5728559e1f8','70104dc2f174608fbf3dcf3401760650','header Idempotency-Key',1000000,1000032,0.0,86400.0,1086400,NULL,'{"ok": true, "data": {"order": "o2", "note": "«48c283f0»"}}');
INSERT INTO toolcharter_operations VALUES ('op_06637002f68e52c7c460f53eb7','32265fad4cc24fb36009c16eab8bb61d',NULL,'ae115cb8f3cd1f63f87af8cbc56f218c','6a8e9b42dc6edb378b834c9b7426e1e0','6a8e9b42dc6edb378b834c9b7426e1e0','demo_tools','15419302c5ab73de7ad571195d231386','unknown','06637002f68e52c7c460f53eb7','f7269805050d9effc6a57d58cd6bda9e','header Idempotency-Key',1000000,1000032,0.0,86400.0,NULL,'{"id": "06637002f68e52c7c460f53eb7", "time": "2026-12-25T07:09:57.463Z", "package": "demo_tools", "principal": "ana", "scope": "t1", "tool": "pay_three", "level": "write", "arguments": {"order": "o3"}, "attempts": [{"delivery": "unknown"}], "outcome": "unfinished", "operation_id": "op_06637002f68e52c7c460f53eb7"}',NULL);
CREATE TABLE toolcharter_schema (version INTEGER NOT NULL);
INSERT INTO toolcharter_schema VALUES (1);
CREATE TABLE toolcharter_trail (
    id TEXT PRIMARY KEY,
    package TEXT NOT NULL,
    tool TEXT NOT NULL,
    principal TEXT,
    scope TEXT,
    outcome TEXT NOT NULL,
    operation_id TEXT,
    expires DOUBLE PRECISION NOT NULL,
    record TEXT NOT NULL
) WITHOUT ROWID;
INSERT INTO toolcharter_trail VALUES ('06637002f6035f32d37c03b915','demo_tools','pay_once','ana','t1','ok','op_06637002f6035f32d37c03b915',3592000,'{"id": "06637002f6035f32d37c03b915", "time": "2026-12-25T07:09:57.428Z", "package": "demo_tools", "principal": "ana", "scope": "t1", "tool": "pay_once", "level": "write", "arguments": {"order": "o1", "amount": 1}, "attempts": [{"delivery": "succeeded", "status": 200, "duration_ms": 0.6}], "outcome": "ok", "operation_id": "op_06637002f6035f32d37c03b915", "duration_ms": 31.0}');
INSERT INTO toolcharter_trail VALUES ('06637002f67f0af5728559e1f8','demo_tools','pay_privately',NULL,NULL,'ok','op_06637002f67f0af5728559e1f8',3592000,'{"id": "06637002f67f0af5728559e1f8", "time": "2026-12-25T07:09:57.459Z", "package": "demo_tools", "principal": null, "scope": null, "tool": "pay_privately", "level": "write", "arguments": {"order": "o2", "note": "***"}, "attempts": [{"delivery": "succeeded", "status": 200, "duration_ms": 0.4}], "outcome": "ok", "operation_id": "op_06637002f67f0af5728559e1f8", "approved_by": "approver", "duration_ms": 3.4}');
CREATE TABLE toolcharter_uses (
    id TEXT PRIMARY KEY,
    quota TEXT NOT NULL,
    serial BIGINT NOT NULL,
    used DOUBLE PRECISION NOT NULL,
    expires DOUBLE PRECISION NOT NULL
) WITHOUT ROWID;
INSERT INTO toolcharter_uses VALUES ('op_06637002f6035f32d37c03b915','142e23c76ffdf8ed10dd15ea5cb86735 demo_tools',1,1000000,1003600);
INSERT INTO toolcharter_uses VALUES ('op_06637002f68e52c7c460f53eb7','ae115cb8f3cd1f63f87af8cbc56f218c demo_tools',1,1000000,1003600);
CREATE INDEX toolcharter_operations_key ON toolcharter_operations (key);
CREATE INDEX toolcharter_operations_exact_key ON toolcharter_operations (exact_key) WHERE exact_key IS NOT NULL;
CREATE INDEX toolcharter_operations_expires ON toolcharter_operations (expires, subject);
CREATE INDEX toolcharter_uses_quota ON toolcharter_uses (quota, serial);
CREATE INDEX toolcharter_uses_expires ON toolcharter_uses (expires);
CREATE INDEX toolcharter_approvals_binding ON toolcharter_approvals (binding);
CREATE INDEX toolcharter_approvals_expires ON toolcharter_approvals (expires);
CREATE INDEX toolcharter_trail_expires ON toolcharter_trail (expires);
