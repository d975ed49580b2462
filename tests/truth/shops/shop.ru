# frozen_string_literal: true

require 'net/http'
require 'openssl'
require 'sinatra/base'

# A shop that asks the service at $STOCK.
class Shop < Sinatra::Base
  RATES = Mutex.new

  def ask_stock(path)
    host, port = ENV.fetch('STOCK').split(':')
    Net::HTTP.start(host, port, nil) { |stock| stock.get(path).body }
  end

  get('/') { 'served' }
  get('/item') { ask_stock('/') }
  get('/basket') { Array.new(60) { ask_stock('/wait/2') }.last }
  get('/rate') { RATES.synchronize { 'served' } }
  get('/refresh') { RATES.synchronize { ask_stock('/wait/250') } }

  get '/login' do
    OpenSSL::KDF.pbkdf2_hmac('secret', salt: 'salt', iterations: 500_000, length: 32, hash: 'sha256')
    'served'
  end
end

run Shop
