BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('turnpost_0001');
CREATE TABLE calls (
	id TEXT NOT NULL, 
	run TEXT NOT NULL, 
	step TEXT NOT NULL, 
	conversation TEXT NOT NULL, 
	person TEXT NOT NULL, 
	agent TEXT NOT NULL, 
	tool TEXT NOT NULL, 
	arguments TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	state TEXT NOT NULL, 
	expires_at DOUBLE, 
	shown_at DOUBLE, 
	post TEXT, 
	decided_by TEXT, 
	decided_at DOUBLE, 
	decided_in TEXT, 
	ended_at DOUBLE, 
	PRIMARY KEY (id), 
	CONSTRAINT one_call_for_each_step UNIQUE (run, step)
);
INSERT INTO "calls" VALUES('4d4fc7a0f3c122cf514554d8','e8fb5b6e06a9','4a529fc7de0526aa7af2c3032d18fb55 1','slack:T1:D2','slack:U616E61','ops','restart','{"name":"billing"}',1799181989.7680402,'waiting',4952781989.7682896,1799181989.7870112,'1799181989.788359',NULL,NULL,NULL,NULL);
CREATE TABLE conversations (
	"key" TEXT NOT NULL, 
	epoch BIGINT NOT NULL, 
	active_at DOUBLE NOT NULL, 
	holder TEXT, 
	lease BIGINT NOT NULL, 
	due_at DOUBLE, 
	not_before DOUBLE NOT NULL, 
	last_seq BIGINT NOT NULL, 
	queued BIGINT NOT NULL, 
	unsent BIGINT NOT NULL, 
	messages BIGINT NOT NULL, 
	claimed_seq BIGINT NOT NULL, 
	attempts BIGINT NOT NULL, 
	caught_up_at DOUBLE, 
	cleared_at DOUBLE NOT NULL, 
	draft_id TEXT, 
	draft_post TEXT, 
	PRIMARY KEY ("key"), 
	CONSTRAINT held_or_due CHECK (holder IS NULL OR due_at IS NULL), 
	CONSTRAINT counts CHECK (queued >= 0 AND unsent >= 0)
)
 WITHOUT ROWID

;
INSERT INTO "conversations" VALUES('slack:T1:D1',1799181989697659198,1799181989.6840584,NULL,1799181989697659202,NULL,0.0,2,0,0,2,0,0,1799181989.7304382,0.0,NULL,NULL);
INSERT INTO "conversations" VALUES('slack:T1:D2',1799181989759062803,1799181989.7587867,NULL,1799181989759062807,NULL,0.0,2,0,0,2,0,0,1799181989.7699316,0.0,NULL,NULL);
INSERT INTO "conversations" VALUES('slack:T1:D3',1799181989794654916,1799181989.7944841,'local',1799181989794654917,NULL,0.0,1,1,0,0,1,1,NULL,0.0,NULL,NULL);
INSERT INTO "conversations" VALUES('slack:T1:D4',1799181989799930899,1799181989.7997606,'local',1799181989799930901,NULL,0.0,2,0,1,2,0,0,1799181989.8064179,0.0,NULL,NULL);
CREATE TABLE history (
	conversation TEXT NOT NULL, 
	position BIGINT NOT NULL, 
	person TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	message TEXT NOT NULL, 
	PRIMARY KEY (conversation, position)
);
INSERT INTO "history" VALUES('slack:T1:D1',0,'slack:U616E61',1799181989.7304382,'{"role":"user","text":"I am Ana, from Zürich","sender":{"id":"U616E61","name":"ana"}}');
INSERT INTO "history" VALUES('slack:T1:D1',1,'slack:U616E61',1799181989.7304382,'{"role":"assistant","text":"You said: I am Ana, from Zürich","agent":"ops"}');
INSERT INTO "history" VALUES('slack:T1:D2',0,'slack:U616E61',1799181989.7699316,'{"role":"user","text":"restart billing","sender":{"id":"U616E61","name":"ana"}}');
INSERT INTO "history" VALUES('slack:T1:D2',1,'slack:U616E61',1799181989.7699316,'{"role":"assistant","text":"(I asked for approval to run restart.)","agent":"ops"}');
INSERT INTO "history" VALUES('slack:T1:D4',0,'slack:U616E61',1799181989.8064179,'{"role":"user","text":"say something","sender":{"id":"U616E61","name":"ana"}}');
INSERT INTO "history" VALUES('slack:T1:D4',1,'slack:U616E61',1799181989.8064179,'{"role":"assistant","text":"Not yet sent.","agent":"ops"}');
CREATE TABLE ignored (
	conversation TEXT NOT NULL, 
	person TEXT NOT NULL, 
	reason TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	events BIGINT NOT NULL, 
	PRIMARY KEY (conversation, person)
)
 WITHOUT ROWID

;
CREATE TABLE inbox (
	conversation TEXT NOT NULL, 
	seq BIGINT NOT NULL, 
	ref TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	person TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	event TEXT NOT NULL, 
	stopped BIGINT NOT NULL, 
	PRIMARY KEY (conversation, seq)
);
INSERT INTO "inbox" VALUES('slack:T1:D3',1,'b1dd18871921','message','slack:U616E61',1799181989.7944841,'{"key":"slack:T1:D3:1799181989.792950","conversation":"slack:T1:D3","chat":"D3","sender":{"id":"U616E61","name":"U616E61"},"text":"still queued","private":true,"addressed":true,"origin":{"ts":"1799181989.792950"}}',0);
CREATE TABLE journal (
	run TEXT NOT NULL, 
	step TEXT NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY (run, step)
);
INSERT INTO "journal" VALUES('e8fb5b6e06a9','ops  1 0','{"said":{"role":"assistant","text":"","tool_calls":[{"id":"call_1","name":"restart","arguments":{"name":"billing"}}]},"input_tokens":56,"output_tokens":1,"cut_short":false}');
CREATE TABLE meters (
	"key" TEXT NOT NULL, 
	marks TEXT NOT NULL, 
	held_until DOUBLE NOT NULL, 
	at DOUBLE NOT NULL, 
	PRIMARY KEY ("key")
)
 WITHOUT ROWID

;
INSERT INTO "meters" VALUES('turns slack:U616E61 60','[[1799181989.6840584,1799181989.7997606,4]]',0.0,1799181989.7997606);
CREATE TABLE notes (
	"key" TEXT NOT NULL, 
	value TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	PRIMARY KEY ("key")
)
 WITHOUT ROWID

;
CREATE TABLE outbox (
	conversation TEXT NOT NULL, 
	seq BIGINT NOT NULL, 
	piece BIGINT NOT NULL, 
	id TEXT NOT NULL, 
	person TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	content TEXT NOT NULL, 
	origin TEXT NOT NULL, 
	position BIGINT NOT NULL, 
	replaces TEXT, 
	approval TEXT, 
	state TEXT NOT NULL, 
	tries BIGINT NOT NULL, 
	first_tried_at DOUBLE, 
	error TEXT NOT NULL, 
	PRIMARY KEY (conversation, seq, piece), 
	CONSTRAINT part_state CHECK (state IN ('pending', 'sending', 'failed'))
);
INSERT INTO "outbox" VALUES('slack:T1:D4',2,0,'03761567997c7bf25cab17ab','slack:U616E61',1799181989.8064179,'{"text":"Not yet sent.","blocks":[{"type":"rich_text","elements":[{"type":"rich_text_section","elements":[{"type":"text","text":"Not yet sent."}]}]}]}','{"ts":"1799181989.798732"}',0,NULL,NULL,'sending',1,1799181989.8064179,'');
CREATE TABLE receipts (
	"key" TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	PRIMARY KEY ("key")
)
 WITHOUT ROWID

;
INSERT INTO "receipts" VALUES('slack:T1:D1:1799181989.639835',1799181989.6840584);
INSERT INTO "receipts" VALUES('slack:T1:D2:1799181989.756818',1799181989.7587867);
INSERT INTO "receipts" VALUES('slack:T1:D3:1799181989.792950',1799181989.7944841);
INSERT INTO "receipts" VALUES('slack:T1:D4:1799181989.798732',1799181989.7997606);
CREATE TABLE runs (
	id TEXT NOT NULL, 
	conversation TEXT NOT NULL, 
	person TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	start TEXT NOT NULL, 
	failed_at DOUBLE, 
	PRIMARY KEY (id)
);
INSERT INTO "runs" VALUES('e8fb5b6e06a9','slack:T1:D2','slack:U616E61',1799181989.7699316,'{"event":{"key":"slack:T1:D2:1799181989.756818","conversation":"slack:T1:D2","chat":"D2","sender":{"id":"U616E61","name":"ana"},"text":"restart billing","private":true,"addressed":true,"origin":{"ts":"1799181989.756818"}},"history":[],"agent":"ops","background":[]}',NULL);
CREATE TABLE turns (
	conversation TEXT NOT NULL, 
	seq BIGINT NOT NULL, 
	ref TEXT NOT NULL, 
	person TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	outcome TEXT NOT NULL, 
	gate TEXT NOT NULL, 
	agent TEXT NOT NULL, 
	tier TEXT NOT NULL, 
	reason TEXT NOT NULL, 
	error TEXT NOT NULL, 
	input_tokens BIGINT NOT NULL, 
	output_tokens BIGINT NOT NULL, 
	seconds DOUBLE NOT NULL, 
	PRIMARY KEY (conversation, seq)
);
INSERT INTO "turns" VALUES('slack:T1:D1',1,'85b2193ec2b9','slack:U616E61',1799181989.6840584,'answered','','ops','rule','it is the only agent on offer','',58,8,0.024210101999415201);
INSERT INTO "turns" VALUES('slack:T1:D2',1,'e8fb5b6e06a9','slack:U616E61',1799181989.7587867,'approval','','ops','rule','it is the only agent on offer','',56,1,0.0073173800001313794);
INSERT INTO "turns" VALUES('slack:T1:D4',1,'080ba3174b31','slack:U616E61',1799181989.7997606,'answered','','ops','rule','it is the only agent on offer','',56,4,0.0039194490000227233);
CREATE TABLE usage (
	"key" TEXT NOT NULL, 
	tokens BIGINT NOT NULL, 
	told_at DOUBLE, 
	PRIMARY KEY ("key")
)
 WITHOUT ROWID

;
INSERT INTO "usage" VALUES('2027-01-05 *',183,NULL);
INSERT INTO "usage" VALUES('2027-01-05 slack:U616E61',183,NULL);
CREATE INDEX calls_conversation ON calls (conversation, state);
CREATE INDEX conversations_due ON conversations (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX conversations_held ON conversations (holder) WHERE holder IS NOT NULL;
CREATE INDEX runs_conversation ON runs (conversation);
CREATE INDEX turns_at ON turns (at);
COMMIT;
