CREATE TABLE `trial_results` (
	`trial_id` text NOT NULL,
	`task` integer NOT NULL,
	`bytes` integer NOT NULL,
	`result_json` text NOT NULL,
	PRIMARY KEY(`trial_id`, `task`)
);
--> statement-breakpoint
CREATE TABLE `trials` (
	`id` text PRIMARY KEY NOT NULL,
	`tenant` text NOT NULL,
	`idempotency_key` text,
	`request_hash` text,
	`status` text NOT NULL,
	`ended_at` integer,
	`arm_hashes_json` text NOT NULL,
	`trial_json` text NOT NULL
);
--> statement-breakpoint
CREATE INDEX `trials_tenant` ON `trials` (`tenant`,`id`);--> statement-breakpoint
CREATE INDEX `trials_ended` ON `trials` (`ended_at`);--> statement-breakpoint
CREATE UNIQUE INDEX `trials_idempotency` ON `trials` (`tenant`,`idempotency_key`) WHERE idempotency_key is not null;--> statement-breakpoint
ALTER TABLE `flights` ADD `trial` text;--> statement-breakpoint
CREATE INDEX `flights_trial` ON `flights` (`tenant`,`trial`,`id`,`topology`,`squad_key`,`project_key`,`priority`,`label_key`) WHERE trial is not null;