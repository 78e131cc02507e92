ALTER TABLE `flights` ADD `forked_from` text;--> statement-breakpoint
ALTER TABLE `flights` ADD `ultra` integer;--> statement-breakpoint
ALTER TABLE `flights` ADD `unchecked` integer;--> statement-breakpoint
CREATE INDEX `flights_overnight` ON `flights` (`tenant`,`ended_at`,`id`) WHERE ended_at / 86400000 > created_at / 86400000;--> statement-breakpoint
ALTER TABLE `waits` ADD `seated_json` text;