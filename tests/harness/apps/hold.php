<?php
file_put_contents($_SERVER['SANDBOX'] . '/held', '.', FILE_APPEND);
while (!file_exists($_SERVER['SANDBOX'] . '/release'))
	usleep(50000);
echo 'done';
