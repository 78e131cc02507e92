CREATE TABLE `flights` (
	`id` text PRIMARY KEY NOT NULL,
	`tenant` text NOT NULL,
	`topology_id` text,
	`topology` text NOT NULL,
	`topology_version` integer NOT NULL,
	`idempotency_key` text,
	`request_hash` text,
	`title` text NOT NULL,
	`squad` text,
	`project` text,
	`priority` text,
	`label` text,
	`simulated` integer NOT NULL,
	`status` text NOT NULL,
	`verdict` text,
	`winner` text,
	`error_json` text,
	`usage_json` text,
	`created_at` integer NOT NULL,
	`ended_at` integer,
	`check_at` integer,
	FOREIGN KEY (`topology_id`) REFERENCES `flight_topologies`(`id`) ON UPDATE no action ON DELETE no action
);
--> statement-breakpoint
CREATE INDEX `flights_tenant` ON `flights` (`tenant`,`id`);--> statement-breakpoint
CREATE INDEX `flights_topology` ON `flights` (`tenant`,`topology`,`id`,`squad`,`project`,`priority`,`label`);--> statement-breakpoint
CREATE INDEX `flights_squad` ON `flights` (`tenant`,`squad`,`id`,`topology`,`project`,`priority`,`label`) WHERE squad is not null;--> statement-breakpoint
CREATE INDEX `flights_project` ON `flights` (`tenant`,`project`,`id`,`topology`,`squad`,`priority`,`label`) WHERE project is not null;--> statement-breakpoint
CREATE INDEX `flights_priority` ON `flights` (`tenant`,`priority`,`id`,`topology`,`squad`,`project`,`label`) WHERE priority is not null;--> statement-breakpoint
CREATE INDEX `flights_label` ON `flights` (`tenant`,`label`,`id`,`topology`,`squad`,`project`,`priority`) WHERE label is not null;--> statement-breakpoint
CREATE INDEX `flights_status` ON `flights` (`tenant`,`status`,`id`,`topology`,`squad`,`project`,`priority`,`label`);--> statement-breakpoint
CREATE INDEX `flights_verdict` ON `flights` (`tenant`,`verdict`,`id`,`topology`,`squad`,`project`,`priority`,`label`) WHERE verdict is not null;--> statement-breakpoint
CREATE UNIQUE INDEX `flights_idempotency` ON `flights` (`tenant`,`idempotency_key`) WHERE idempotency_key is not null;--> statement-breakpoint
CREATE INDEX `flights_unfinished` ON `flights` (`check_at`) WHERE check_at is not null;--> statement-breakpoint
CREATE TABLE `keys` (
	`id` text PRIMARY KEY NOT NULL,
	`tenant` text NOT NULL,
	`scope` text NOT NULL,
	`name` text NOT NULL,
	`hash` text NOT NULL,
	`created_at` integer NOT NULL
);
--> statement-breakpoint
CREATE UNIQUE INDEX `keys_hash_unique` ON `keys` (`hash`);--> statement-breakpoint
CREATE INDEX `keys_tenant` ON `keys` (`tenant`,`id`);--> statement-breakpoint
CREATE INDEX `keys_scope` ON `keys` (`tenant`,`scope`);--> statement-breakpoint
CREATE TABLE `launch_windows` (
	`tenant` text PRIMARY KEY NOT NULL,
	`minute` integer NOT NULL,
	`remaining` integer NOT NULL,
	CONSTRAINT "within_launch_rate" CHECK(remaining >= 0)
);
--> statement-breakpoint
CREATE TABLE `flight_pages` (
	`flight_id` text NOT NULL,
	`part` integer NOT NULL,
	`page` integer NOT NULL,
	`body` text NOT NULL,
	PRIMARY KEY(`flight_id`, `part`, `page`)
);
--> statement-breakpoint
CREATE TABLE `receipt_keys` (
	`kid` text PRIMARY KEY NOT NULL,
	`jwk_json` text NOT NULL
);
--> statement-breakpoint
CREATE TABLE `revisions` (
	`tenant` text PRIMARY KEY NOT NULL,
	`revision` integer NOT NULL
);
--> statement-breakpoint
CREATE TABLE `settings` (
	`tenant` text NOT NULL,
	`kind` text NOT NULL,
	`name` text NOT NULL,
	`value_json` text NOT NULL,
	PRIMARY KEY(`tenant`, `kind`, `name`)
);
--> statement-breakpoint
CREATE TABLE `tickets` (
	`hash` text PRIMARY KEY NOT NULL,
	`tenant` text NOT NULL,
	`issuer` text,
	`expires_at` integer NOT NULL
);
--> statement-breakpoint
CREATE TABLE `flight_topologies` (
	`id` text PRIMARY KEY NOT NULL,
	`tenant` text DEFAULT 'mumega' NOT NULL,
	`kind` text NOT NULL,
	`name` text NOT NULL,
	`description` text,
	`nodes_json` text NOT NULL,
	`edges_json` text NOT NULL,
	`synthesis_strategy` text DEFAULT 'direct' NOT NULL,
	`execution_target` text DEFAULT 'worker_v8' NOT NULL,
	`created_at` integer NOT NULL,
	`updated_at` integer NOT NULL,
	`options_json` text DEFAULT '{}' NOT NULL,
	`version` integer DEFAULT 1 NOT NULL,
	`archived_at` integer
);
--> statement-breakpoint
CREATE INDEX `flight_topologies_tenant` ON `flight_topologies` (`tenant`,`id`);--> statement-breakpoint
CREATE TABLE `topology_versions` (
	`topology_id` text NOT NULL,
	`version` integer NOT NULL,
	`document_json` text NOT NULL,
	PRIMARY KEY(`topology_id`, `version`),
	FOREIGN KEY (`topology_id`) REFERENCES `flight_topologies`(`id`) ON UPDATE no action ON DELETE no action
);
--> statement-breakpoint
CREATE TABLE `usage` (
	`tenant` text NOT NULL,
	`day` text NOT NULL,
	`squad` text NOT NULL,
	`project` text NOT NULL,
	`topology` text NOT NULL,
	`model` text NOT NULL,
	`flights` integer NOT NULL,
	`distinct_flights` integer NOT NULL,
	`calls` integer NOT NULL,
	`input_tokens` integer NOT NULL,
	`output_tokens` integer NOT NULL,
	`cache_read_tokens` integer NOT NULL,
	`cache_write_tokens` integer NOT NULL,
	`cost_usd` real NOT NULL,
	`uncounted_calls` integer NOT NULL,
	`unpriced_calls` integer NOT NULL,
	`estimated_calls` integer NOT NULL,
	`partial_calls` integer NOT NULL,
	PRIMARY KEY(`tenant`, `day`, `squad`, `project`, `topology`, `model`)
);
--> statement-breakpoint
CREATE TABLE `waits` (
	`flight_id` text NOT NULL,
	`id` text NOT NULL,
	`tenant` text NOT NULL,
	`kind` text NOT NULL,
	`agent` text,
	`wait_json` text NOT NULL,
	`opened_at` integer NOT NULL,
	`offered_at` integer NOT NULL,
	PRIMARY KEY(`flight_id`, `id`)
);
--> statement-breakpoint
CREATE INDEX `waits_tenant` ON `waits` (`tenant`,`kind`,`flight_id`,`id`);