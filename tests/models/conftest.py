from fieldlens.worker.execute import prepare_process

prepare_process()
