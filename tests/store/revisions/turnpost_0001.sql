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
INSERT INTO "calls" VALUES('454affa3be29f731ecf58c62','c1600658dc42','4a529fc7de0526aa7af2c3032d18fb55 1','slack:T1:D2','slack:U616E61','ops','restart','{"name":"billing"}',1799178310.7680595,'waiting',4952778310.7681904,1799178310.7976492,'1799178310.798479',NULL,NULL,NULL,NULL);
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
INSERT INTO "conversations" VALUES('slack:T1:D1',1799178310652418222,1799178310.6267827,NULL,1799178310652418226,NULL,0.0,2,0,0,2,0,0,1799178310.6957309,0.0,NULL,NULL);
INSERT INTO "conversations" VALUES('slack:T1:D2',1799178310757803835,1799178310.7575421,NULL,1799178310757803839,NULL,0.0,2,0,0,2,0,0,1799178310.7691033,0.0,NULL,NULL);
INSERT INTO "conversations" VALUES('slack:T1:D3',1799178310808471694,1799178310.8082731,'local',1799178310808471695,NULL,0.0,1,1,0,0,1,1,NULL,0.0,NULL,NULL);
INSERT INTO "conversations" VALUES('slack:T1:D4',1799178310815200075,1799178310.8150029,'local',1799178310815200077,NULL,0.0,2,0,1,2,0,0,1799178310.8270783,0.0,NULL,NULL);
CREATE TABLE history (
	conversation TEXT NOT NULL, 
	position BIGINT NOT NULL, 
	person TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	message TEXT NOT NULL, 
	PRIMARY KEY (conversation, position)
);
INSERT INTO "history" VALUES('slack:T1:D1',0,'slack:U616E61',1799178310.6957309,'{"role":"user","text":"I am Ana, from Zürich","sender":{"id":"U616E61","name":"ana"}}');
INSERT INTO "history" VALUES('slack:T1:D1',1,'slack:U616E61',1799178310.6957309,'{"role":"assistant","text":"You said: I am Ana, from Zürich","agent":"ops"}');
INSERT INTO "history" VALUES('slack:T1:D2',0,'slack:U616E61',1799178310.7691033,'{"role":"user","text":"restart billing","sender":{"id":"U616E61","name":"ana"}}');
INSERT INTO "history" VALUES('slack:T1:D2',1,'slack:U616E61',1799178310.7691033,'{"role":"assistant","text":"(I asked for approval to run restart.)","agent":"ops"}');
INSERT INTO "history" VALUES('slack:T1:D4',0,'slack:U616E61',1799178310.8270783,'{"role":"user","text":"say something","sender":{"id":"U616E61","name":"ana"}}');
INSERT INTO "history" VALUES('slack:T1:D4',1,'slack:U616E61',1799178310.8270783,'{"role":"assistant","text":"Not yet sent.","agent":"ops"}');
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
INSERT INTO "inbox" VALUES('slack:T1:D3',1,'615191c2fc5b','message','slack:U616E61',1799178310.8082731,'{"key":"slack:T1:D3:1799178310.807295","conversation":"slack:T1:D3","chat":"D3","sender":{"id":"U616E61","name":"U616E61"},"text":"still queued","private":true,"addressed":true,"origin":{"ts":"1799178310.807295"}}',0);
CREATE TABLE journal (
	run TEXT NOT NULL, 
	step TEXT NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY (run, step)
);
INSERT INTO "journal" VALUES('c1600658dc42','8d650b9a7aa2eb6a65b40d5ccb7ed41d 1 0','{"said":{"role":"assistant","text":"","tool_calls":[{"id":"call_1","name":"restart","arguments":{"name":"billing"}}]},"input_tokens":56,"output_tokens":1,"cut_short":false}');
CREATE TABLE meters (
	"key" TEXT NOT NULL, 
	marks TEXT NOT NULL, 
	held_until DOUBLE NOT NULL, 
	at DOUBLE NOT NULL, 
	PRIMARY KEY ("key")
)
 WITHOUT ROWID

;
INSERT INTO "meters" VALUES('turns slack:U616E61 60','[[1799178310.6267827,1799178310.815003,4]]',0.0,1799178310.8150029);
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
INSERT INTO "outbox" VALUES('slack:T1:D4',2,0,'bbc9b16ca44e921791ad4945','slack:U616E61',1799178310.8270783,'{"text":"Not yet sent.","blocks":[{"type":"rich_text","elements":[{"type":"rich_text_section","elements":[{"type":"text","text":"Not yet sent."}]}]}]}','{"ts":"1799178310.814166"}',0,NULL,NULL,'sending',1,1799178310.8270783,'');
CREATE TABLE receipts (
	"key" TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	PRIMARY KEY ("key")
)
 WITHOUT ROWID

;
INSERT INTO "receipts" VALUES('slack:T1:D1:1799178310.503225',1799178310.6267827);
INSERT INTO "receipts" VALUES('slack:T1:D2:1799178310.756247',1799178310.7575421);
INSERT INTO "receipts" VALUES('slack:T1:D3:1799178310.807295',1799178310.8082731);
INSERT INTO "receipts" VALUES('slack:T1:D4:1799178310.814166',1799178310.8150029);
CREATE TABLE runs (
	id TEXT NOT NULL, 
	conversation TEXT NOT NULL, 
	person TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	start TEXT NOT NULL, 
	failed_at DOUBLE, 
	PRIMARY KEY (id)
);
INSERT INTO "runs" VALUES('c1600658dc42','slack:T1:D2','slack:U616E61',1799178310.7691033,'{"event":{"key":"slack:T1:D2:1799178310.756247","conversation":"slack:T1:D2","chat":"D2","sender":{"id":"U616E61","name":"ana"},"text":"restart billing","private":true,"addressed":true,"origin":{"ts":"1799178310.756247"}},"history":[],"agent":"ops","background":[]}',NULL);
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
INSERT INTO "turns" VALUES('slack:T1:D1',1,'e603d0909626','slack:U616E61',1799178310.6267827,'answered','','ops','rule','it is the only agent on offer','',58,8,0.035096994000014092);
INSERT INTO "turns" VALUES('slack:T1:D2',1,'c1600658dc42','slack:U616E61',1799178310.7575421,'approval','','ops','rule','it is the only agent on offer','',56,1,0.0070806359999551205);
INSERT INTO "turns" VALUES('slack:T1:D4',1,'568cc51fc81b','slack:U616E61',1799178310.8150029,'answered','','ops','rule','it is the only agent on offer','',56,4,0.0076620230001935852);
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
