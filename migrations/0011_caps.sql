CREATE TABLE `caps` (
	`tenant` text NOT NULL,
	`key_id` text NOT NULL,
	`monthly_usd` real NOT NULL,
	PRIMARY KEY(`tenant`, `key_id`)
);
--> statement-breakpoint
CREATE TABLE `open_spend` (
	`flight_id` text PRIMARY KEY NOT NULL,
	`tenant` text NOT NULL,
	`key_id` text NOT NULL,
	`month` text NOT NULL,
	`spent_usd` real NOT NULL,
	`reserved_usd` real NOT NULL,
	`lines_json` text NOT NULL,
	CONSTRAINT "reserved_within_cap" CHECK(reserved_usd >= 0)
);
--> statement-breakpoint
CREATE INDEX `open_spend_key` ON `open_spend` (`tenant`,`key_id`);--> statement-breakpoint
CREATE TABLE `spend` (
	`tenant` text NOT NULL,
	`month` text NOT NULL,
	`key_id` text NOT NULL,
	`spent_usd` real NOT NULL,
	PRIMARY KEY(`tenant`, `month`, `key_id`)
);
--> statement-breakpoint
CREATE TABLE `__new_usage` (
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
	`squad_key` text DEFAULT '' NOT NULL,
	`project_key` text DEFAULT '' NOT NULL,
	`label` text DEFAULT '' NOT NULL,
	`label_key` text DEFAULT '' NOT NULL,
	`priority` text DEFAULT '' NOT NULL,
	`key_id` text DEFAULT '' NOT NULL,
	`key_name` text DEFAULT '' NOT NULL,
	PRIMARY KEY(`tenant`, `day`, `squad`, `project`, `topology`, `model`, `key_id`, `label`, `priority`)
);
--> statement-breakpoint
INSERT INTO `__new_usage`("tenant", "day", "squad", "project", "topology", "model", "flights", "distinct_flights", "calls", "input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens", "cost_usd", "uncounted_calls", "unpriced_calls", "estimated_calls", "partial_calls", "squad_key", "project_key") SELECT "tenant", "day", "squad", "project", "topology", "model", "flights", "distinct_flights", "calls", "input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens", "cost_usd", "uncounted_calls", "unpriced_calls", "estimated_calls", "partial_calls", "squad_key", "project_key" FROM `usage`;--> statement-breakpoint
DROP TABLE `usage`;--> statement-breakpoint
ALTER TABLE `__new_usage` RENAME TO `usage`;--> statement-breakpoint
-- So that a tenant's first cap counts what it spent before this version.
INSERT INTO spend SELECT tenant, substr(day, 1, 7), '', total(cost_usd) FROM usage GROUP BY 1, 2;--> statement-breakpoint
ALTER TABLE `flights` ADD `launched_by_json` text;--> statement-breakpoint
ALTER TABLE `keys` ADD `models_json` text;--> statement-breakpoint
ALTER TABLE `keys` ADD `squad` text;--> statement-breakpoint
ALTER TABLE `keys` ADD `expires_at` integer;--> statement-breakpoint
ALTER TABLE `keys` ADD `last_used_at` integer;